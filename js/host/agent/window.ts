/**
 * Keeps each request within its model's window. DSH's own compaction needs a window of about
 * 70,000 tokens, counts four characters a token, and looks at the model of the last request.
 */

import type { Agent, Dsh, Json, Message } from "../dsh";
import { type Model, requestLimit } from "../models/facts";
import { clipBlocks, countBlocks, countMessages, countSession } from "../models/tokens";
import type { Prompts, Step } from "./prompts";
import { summaryTokens } from "./summaries";

/** About the size of our full prompt with its tools. */
const USUAL_FIXED_TOKENS = 4000;
/** DSH puts a paragraph around each summary. */
const SUMMARY_FRAME_TOKENS = 100;
/** The share of the window that the latest messages may keep through a compaction. */
const KEPT_SHARE = 0.15;
const LEAST_NOTE_TOKENS = 100;

/** No single note or result may take more than this. */
export const largestPart = (model: Model) => Math.floor(model.window / 4);

/** Refuse a question that no compaction could make room for, before it is logged. */
export function checkQuestion(content: Json[], model: Model): void {
  const room = requestLimit(model) - Math.min(largestPart(model), USUAL_FIXED_TOKENS);
  const tokens = countBlocks(content.filter(({ type }) => type === "text"));
  if (tokens <= room) return;
  const [has, fits] = [tokens, room].map((count) => count.toLocaleString("en"));
  const message = `The question has about ${has} tokens, and ${model.route.model} has room for ${fits}. Shorten it, or choose a model with a larger window.`;
  throw Object.assign(new Error(message), { code: "input/too-long" });
}

export class Windows {
  constructor(
    private readonly dsh: Dsh,
    prompts: Prompts,
  ) {
    dsh.ctx.on("tools/post-execute", async ({ agent }, result, next) => {
      const decision = await next();
      const model = agent && prompts.stepOf(agent)?.model;
      if (!model || decision.kind !== "accept" || "value" in decision) return decision;
      const whole = decision.content ?? result.content;
      const content = clipBlocks(whole, largestPart(model));
      return content === whole ? decision : { ...decision, content };
    });
  }

  /** Compact the history if `incoming` would not fit after it. Returns them, cut to size. */
  async makeRoom(
    agent: Agent,
    step: Step,
    incoming: Message[],
    signal: AbortSignal,
  ): Promise<Message[]> {
    const { model, fixedTokens } = step;
    const room = requestLimit(model) - fixedTokens - summaryTokens(model) - SUMMARY_FRAME_TOKENS;
    const messages = clipNotes(incoming, room, model);
    const added = countMessages(messages);
    const total = countSession(agent.session, model.route, fixedTokens) + added;
    if (total <= requestLimit(model)) return messages;
    try {
      await this.compact(agent, model, Math.min(room - added, model.window * KEPT_SHARE), signal);
    } catch (error) {
      // While the request itself fits, a shorter answer is better than none.
      if (signal.aborted || total > model.window - model.answerTokens / 2) throw error;
      this.dsh.ctx.logger.warn(`${agent.id} was not compacted: ${error}`);
    }
    return messages;
  }

  /** Replace the history by a summary, but for its last `kept` tokens. */
  private async compact(
    agent: Agent,
    model: Model,
    kept: number,
    signal: AbortSignal,
  ): Promise<void> {
    const { session } = agent;
    const nodes = session.surface.nodes.filter(
      (seq, at) => at > 0 || session.eventAt(seq)?.type !== "system/message",
    );
    const sizes = nodes.map((seq) => {
      const event = session.eventAt(seq);
      const message = event && session.deriveEventMessage(event);
      return message ? countMessages([message]) : 0;
    });
    let count = nodes.length;
    let tail = 0;
    for (const [at, seq] of [...nodes.entries()].reverse()) {
      tail += sizes[at] ?? 0;
      if (tail > kept) break;
      // A tool's call and its result must stay on the same side.
      if (this.dsh.toolPairingBalancedBefore(session, seq)) count = at;
    }
    const [first, last] = [nodes[0], nodes[count - 1]];
    const saved =
      sizes.slice(0, count).reduce((a, b) => a + b, 0) -
      summaryTokens(model) -
      SUMMARY_FRAME_TOKENS;
    if (first === undefined || last === undefined || saved <= 0) return;
    await this.dsh.ctx.agentPresets
      .serviceFor(agent, "compaction")
      ?.compactRegion(first, last, agent, signal);
  }
}

/** The user's words stay whole, and the notes beside them share what is left of `room`. */
export function clipNotes(messages: Message[], room: number, model: Model): Message[] {
  const notes = messages.filter(({ source }) => source.kind !== "user");
  const left = room - countMessages(messages) + countMessages(notes);
  const share = Math.min(largestPart(model), Math.max(LEAST_NOTE_TOKENS, left / notes.length));
  return messages.map((message) => {
    const content = notes.includes(message) ? clipBlocks(message.content, share) : message.content;
    return content === message.content ? message : { ...message, content };
  });
}
