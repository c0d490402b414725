/** Repairing the chunks of a reply, from any provider, into what DSH can log and send back. */

import { randomBytes } from "node:crypto";
import type { Chunk, Json, Message } from "../dsh";
import { parseJson } from "./failures";
import type { Piece, ThinkingSplitter } from "./thinking";

/** A block of the repaired reply. `from` is the index of the block that it came from. */
interface Block {
  index: number;
  from: number;
  type: string;
  text: string;
}

/** Mistral takes only ids of nine letters and digits, and every other provider takes those too. */
export const newCallId = () => randomBytes(5).toString("hex").slice(1);

/** One name that a provider refuses in the history would fail every later request. */
export const validToolName = (name: unknown) =>
  String(name || "unnamed")
    .replace(/[^\w-]/g, "_")
    .slice(0, 64);

export class ReplyRepair {
  private readonly blocks: Block[] = [];
  private readonly open = new Map<number, Block>();
  /** The block of text that a splitter reads. */
  private split?: { from: number; splitter: ThinkingSplitter };
  private usedIds?: Set<unknown>;

  constructor(
    private readonly history: Message[],
    private readonly newSplitter: () => ThinkingSplitter | undefined,
  ) {}

  push(chunk: Chunk): Chunk[] {
    switch (chunk.type) {
      case "block-start":
        // A block starts with its first content, so that an empty one never does.
        return [];
      case "text-delta":
        return this.pushText(chunk.index, String(chunk.text));
      case "reasoning-delta":
        return this.apply(chunk.index, { add: chunk.text, kind: "reasoning" });
      case "tool-call-delta": {
        if (!chunk.name) return [];
        const [block, start] = this.blockFor(chunk.index, "tool-call");
        return [
          ...start,
          {
            ...chunk,
            index: block.index,
            id: String(chunk.id || "pending"),
            name: validToolName(chunk.name),
          },
        ];
      }
      case "block-end":
        return this.endBlock(chunk.index, chunk.block);
      case "usage":
        return [{ ...chunk, usage: wholeNumbers(chunk.usage) }];
      case "finish":
        return [this.finish(chunk)];
    }
  }

  private pushText(from: number, text: string): Chunk[] {
    if (!this.split && this.blocks.length === 0) {
      const splitter = this.newSplitter();
      this.split = splitter && { from, splitter };
    }
    if (this.split?.from !== from) return this.apply(from, { add: text, kind: "text" });
    return this.split.splitter.push(text).flatMap((piece) => this.apply(from, piece));
  }

  private endBlock(from: number, ended: Json): Chunk[] {
    if (this.split?.from === from)
      return this.split.splitter.end().flatMap((piece) => this.apply(from, piece));
    const isCall = ended.type === "tool-call";
    const isEmpty = isCall
      ? !ended.name && ["", "{}"].includes(String(ended.arguments))
      : ended.type === "text" && !ended.text;
    if (isEmpty && !this.open.has(from)) return [];
    const [{ index }, start] = this.blockFor(from, String(ended.type));
    const block = isCall
      ? this.validCall(ended)
      : { ...ended, text: String(ended.text).toWellFormed() };
    return [...start, { type: "block-end", index, block }];
  }

  private validCall(call: Json): Json {
    this.usedIds ??= new Set(
      this.history.flatMap(({ content }) => content.map((block) => block.id)),
    );
    const id =
      typeof call.id === "string" && call.id && !this.usedIds.has(call.id) ? call.id : newCallId();
    this.usedIds.add(id);
    const given = parseJson(String(call.arguments));
    const isObject = typeof given === "object" && given !== null && !Array.isArray(given);
    // With no arguments, the tool tells the model which ones it needs.
    return {
      ...call,
      id,
      name: validToolName(call.name),
      arguments: isObject ? wellFormed(String(call.arguments)) : "{}",
    };
  }

  private apply(from: number, piece: Piece): Chunk[] {
    if ("add" in piece) {
      if (!piece.add) return [];
      const [block, start] = this.blockFor(from, piece.kind);
      block.text += piece.add;
      const type = block.type === "text" ? "text-delta" : "reasoning-delta";
      return [...start, { type, index: block.index, text: piece.add }];
    }
    const block = this.open.get(from);
    this.open.delete(from);
    if (!block) return [];
    block.type = piece.close;
    return [
      {
        type: "block-end",
        index: block.index,
        block: { type: block.type, text: block.text.toWellFormed() },
      },
    ];
  }

  /** The open block for `from`, and the chunk that starts it if it is new. */
  private blockFor(from: number, type: string): [Block, Chunk[]] {
    const known = this.open.get(from);
    if (known) return [known, []];
    const block = { index: this.blocks.length, from, type, text: "" };
    this.blocks.push(block);
    this.open.set(from, block);
    return [block, [{ type: "block-start", index: block.index, blockType: type }]];
  }

  private finish(chunk: Extract<Chunk, { type: "finish" }>): Chunk {
    if (["stop", "tool-calls"].includes(chunk.reason.kind) && this.blocks.length === 0) {
      const failure = { code: "EMPTY_RESPONSE", message: "The reply was empty" };
      return { type: "finish", reason: { kind: "error", failure } };
    }
    const replay = chunk.replayState;
    if (!replay?.blocks) return chunk;
    // Signatures that go back to the provider are kept in a list that must match the blocks.
    const blocks = this.blocks.map(({ from, type }) => {
      const original = replay.blocks?.[from];
      return original?.type === type ? original : { type };
    });
    return { ...chunk, replayState: { ...replay, blocks } };
  }
}

function wholeNumbers(usage: Json): Record<string, number> {
  const whole = (value: unknown) => Math.min(Math.max(Math.round(Number(value)) || 0, 0), 2 ** 31);
  const counts = Object.fromEntries(
    Object.entries(usage).map(([name, value]) => [name, whole(value)]),
  );
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = counts;
  return {
    ...counts,
    totalTokens: inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens,
  };
}

/** JSON can hold half of a surrogate pair as an escape, and providers refuse to be sent it back. */
function wellFormed(json: string): string {
  if (!/\\ud[89a-f]/i.test(json)) return json;
  const mend = (_: string, value: unknown) =>
    typeof value === "string" ? value.toWellFormed() : value;
  return JSON.stringify(JSON.parse(json), mend);
}
