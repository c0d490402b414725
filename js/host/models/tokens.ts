/** Counting tokens without the model's tokenizer. The count errs on the high side. */

import type { Json, Message, Route, Session } from "../dsh";

// Four characters a token holds for English prose alone. Many tokenizers spend one on each digit,
// and a notebook's output is mostly digits.
const PIECE = /[A-Z]?[a-z]{1,7}|[A-Z]{1,2}| (?=\d)|\d|[!-/:-@[-`{-~]{1,2}|\n|\s{2,8}/g;
const IMAGE_TOKENS = 800;
const MESSAGE_TOKENS = 5;
/** No real tokenizer gives less than this share of our count. */
export const LEAST_SHARE = 0.4;
const CUT_MARK = "\n[…cut to fit the model's window…]\n";

const counted = new WeakMap<Message, number>();

export function countText(text: string): number {
  // Outside ASCII, a token is about two bytes.
  const wideBytes = Buffer.byteLength(text.replace(/[ -~\s]+/g, ""));
  return (text.match(PIECE)?.length ?? 0) + Math.ceil(wideBytes / 2);
}

export function countBlocks(blocks: Json[]): number {
  return sum(blocks.map((b) => (b.type === "image" ? IMAGE_TOKENS : countText(wordsOf(b)))));
}

export function countMessages(messages: Message[]): number {
  return sum(
    messages.map((message) => {
      const tokens = counted.get(message) ?? countBlocks(message.content) + MESSAGE_TOKENS;
      counted.set(message, tokens);
      return tokens;
    }),
  );
}

export const countTools = (tools: object[] = []) => countText(JSON.stringify(tools));

/**
 * The size of a request that holds the session's history and `fixed` tokens of prompt and tools.
 * As far as the same model has reported a count, that stands in for ours.
 */
export function countSession(session: Session, route: Route, fixed: number): number {
  let total = fixed;
  let newest = -1;
  for (const seq of session.surface.nodes) {
    const event = session.eventAt(seq);
    const message = event && session.deriveEventMessage(event);
    if (message && message.role !== "system") total += countMessages([message]);
    const { provider, model } = message?.source ?? {};
    const reported = (event?.data.usage as { totalTokens?: number } | undefined)?.totalTokens;
    // A summary stands before the messages that it kept, whose reports it has outdated.
    if (reported && seq > newest && provider === route.provider && model === route.model) {
      total = Math.max(reported, total * LEAST_SHARE);
    }
    newest = Math.max(newest, seq);
  }
  return total;
}

/** The start and the end of `text`, in about `tokens` tokens at most. */
export function clipText(text: string, tokens: number): string {
  let clipped = text;
  let kept = text.length;
  for (let count = countText(text); count > tokens && kept > 0; count = countText(clipped)) {
    kept = Math.floor((0.9 * kept * Math.max(0, tokens)) / count);
    const tail = text.slice(text.length - Math.floor(kept / 3));
    clipped = (text.slice(0, Math.floor((2 * kept) / 3)) + CUT_MARK + tail).toWellFormed();
  }
  return clipped;
}

/** The same array, if its text already fits. */
export function clipBlocks(blocks: Json[], tokens: number): Json[] {
  const texts = blocks.filter((block) => block.type === "text");
  const total = countBlocks(texts);
  if (total <= tokens) return blocks;
  return blocks.map((block) => {
    if (block.type !== "text") return block;
    const share = (tokens * countBlocks([block])) / total;
    return { ...block, text: clipText(String(block.text), share) };
  });
}

export function wordsOf(block: Json): string {
  return block.type === "tool-call" ? `${block.name} ${block.arguments}` : String(block.text ?? "");
}

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
