/** Noticing that a server has cut a conversation, which Ollama and LM Studio do in silence. */

import { createHash } from "node:crypto";
import type { Message, ModelRequest } from "../dsh";
import type { Model } from "./facts";
import { countBlocks, wordsOf } from "./tokens";

/** Fewer tokens than this say too little about whether a count is complete. */
const LEAST_TOKENS_TO_JUDGE = 400;
// Our usual count errs on the high side, and by far for long decimals and for ruled lines.
const WORD = /[A-Za-z]+|\d{1,4}|\p{L}{1,8}/gu;
const LEAST_TOKENS_A_WORD = 0.8;
/** A template may write the last message of a request differently once another follows it. */
const TEMPLATE_TOKENS = 50;
const REMEMBERED_REQUESTS = 256;

export class DroppedContext {
  /** For each recent request, by its digest, the least that a longer one must count for it. */
  private readonly counts = new Map<string, number>();

  /** Whether the server's own count of the request is too low for all of it to have been read. */
  shows(request: ModelRequest, model: Model, usage: Record<string, unknown>): boolean {
    const read = Number(usage.totalTokens) - Number(usage.outputTokens);
    if (!model.isServer || read === 0) return false;
    const { messages } = request;
    const digests = digestsOf(request, model);
    // Our count is rough, and the server's count of an earlier part of the conversation is exact.
    const known = digests.findLastIndex((digest) => this.counts.has(digest));
    const added = countCertain(messages.slice(known + 1));
    const least = (this.counts.get(digests[known] ?? "") ?? 0) + added;
    const isShort = least > LEAST_TOKENS_TO_JUDGE && read < least;
    this.remember(digests.at(-1) ?? "", isShort ? least : read - countUncertain(messages));
    const hasOverflowed = read <= model.window && Number(usage.totalTokens) > model.window;
    return isShort || hasOverflowed;
  }

  private remember(digest: string, tokens: number): void {
    this.counts.set(digest, tokens);
    for (const old of [...this.counts.keys()].slice(0, -REMEMBERED_REQUESTS))
      this.counts.delete(old);
  }
}

/** The digest of the request up to each of its messages. */
function digestsOf({ messages, tools, reasoningEffort }: ModelRequest, model: Model): string[] {
  const { route, hasTools, quirks } = model;
  const setup = [route, hasTools, [...quirks.refuses], tools, reasoningEffort];
  const hash = createHash("sha256").update(JSON.stringify(setup));
  return messages.map(({ content }) => hash.update(JSON.stringify(content)).copy().digest("hex"));
}

/** The least that a tokenizer can give for the plain words, which every template keeps. */
function countCertain(messages: Message[]): number {
  const texts = messages.flatMap(({ role, content }) =>
    role !== "system" && content.every(({ type }) => type === "text") ? content.map(wordsOf) : [],
  );
  return (texts.join("\n").match(WORD)?.length ?? 0) * LEAST_TOKENS_A_WORD;
}

/** Templates leave out the reasoning of earlier turns, so a later request may count less for it. */
function countUncertain(messages: Message[]): number {
  const reasoning = messages.flatMap(({ content }) =>
    content.filter((b) => b.type === "reasoning"),
  );
  return TEMPLATE_TOKENS + 2 * countBlocks(reasoning);
}
