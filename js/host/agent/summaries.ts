/** Writes the summary of a compaction with the chat's present model, however small its window. */

import type { Agent, Chunk, Dsh, Json, Message, ModelRequest } from "../dsh";
import type { Calls } from "../models/calls";
import { isSameModel, type Model, type Models } from "../models/facts";
import { clipText, countMessages, countText, countTools, wordsOf } from "../models/tokens";
import { CONTEXT_SOURCE } from "../protocol.generated";

const TASK =
  "Summarise the conversation above, so that the work can go on from your summary alone. Keep " +
  "what the user wants, what was found, done and decided, exact names and numbers, and what is " +
  "still open. Write only the summary, and call no tool.";
const TASK_TOKENS = 200;
const NOTES = "These notes came with the questions, oldest first:";
const LEAST_NOTE_TOKENS = 50;
/** A history that fills more windows than this loses its middle, or the wait would be too long. */
const MOST_PIECES = 4;

export const summaryTokens = (model: Model) => Math.min(Math.floor(model.window / 8), 8192);

interface Written {
  text: string;
  /** The chunks that end the call: its usage, and how it finished. */
  ending: Chunk[];
}

export class Summaries {
  constructor(
    private readonly dsh: Dsh,
    private readonly models: Models,
    private readonly calls: Calls,
  ) {}

  /** Answer DSH's request for a summary. */
  async *write(agent: Agent, request: ModelRequest): AsyncGenerator<Chunk> {
    const isSubagent = agent.session.header.origin === "subagent";
    const route = isSubagent
      ? request
      : this.dsh.ctx.sessionController.agents.selectionFor(agent).current;
    const model = await this.models.describe(route);
    const history = request.messages.slice(0, -1);
    const size = countMessages(history) + countTools(request.tools) + TASK_TOKENS;
    // The request as it stands is in the provider's cache. A hosted model says if it is too long.
    const mayFit = !model.isServer || size + summaryTokens(model) <= model.window;
    let written: Written | undefined;
    if (mayFit && isSameModel(route, request)) {
      written = await this.ask(model, { ...request, messages: [...history, this.say(TASK)] });
    }
    if (!written?.text) written = await this.writeInPieces(model, request, history);
    // DSH refuses a summary that is not shorter than what it replaces, and counts by characters.
    const replaced = history
      .filter(({ role }) => role !== "system")
      .flatMap(({ content }) => content.map(wordsOf));
    const room = Math.max(50, Math.min(summaryTokens(model), replaced.join("").length / 10));
    // A question that is under way was sent with only what had changed since these notes.
    const notes = history.filter(
      ({ source }) => agent.status === "running" && source.kind === CONTEXT_SOURCE,
    );
    const text = written.text && withNotes(written.text, notes, room);
    if (text) yield { type: "block-end", index: 0, block: { type: "text", text } };
    yield* written.ending;
  }

  private async writeInPieces(
    model: Model,
    { signal }: ModelRequest,
    history: ModelRequest["messages"],
  ): Promise<Written> {
    const room = model.window - 2 * summaryTokens(model) - 2 * TASK_TOKENS;
    const lines = history
      .filter(({ role }) => role !== "system")
      .map(({ role, content }) => `${role}: ${clipText(spoken(content), room / 2)}`);
    const transcript = clipText(lines.join("\n\n"), MOST_PIECES * room * 0.9);
    const length = Math.ceil(transcript.length / Math.ceil(countText(transcript) / (room * 0.9)));
    let written: Written = { text: "", ending: [] };
    for (let at = 0; at < transcript.length; at += length) {
      const earlier = written.text && `Summary of what came before:\n${written.text}\n\n`;
      const piece = clipText(transcript.slice(at, at + length), room);
      const messages = [this.say(`<conversation>\n${earlier}${piece}\n</conversation>\n\n${TASK}`)];
      written = await this.ask(model, { ...model.route, messages, signal });
      if (!written.text) break;
    }
    return written;
  }

  private async ask(model: Model, request: ModelRequest): Promise<Written> {
    const written: Written = { text: "", ending: [] };
    // A hosted model keeps its own limit, since its reasoning counts towards that.
    const maxTokens = model.isServer ? summaryTokens(model) : undefined;
    const efforts = (await this.dsh.ctx.llm.resolveModelInfo(request.provider, request.model))
      .reasoning?.efforts;
    const least = model.isServer && efforts?.[0] && { reasoningEffort: efforts[0].id };
    for await (const chunk of this.calls.stream({ ...request, ...least, maxTokens }, { model })) {
      if (chunk.type === "block-end" && chunk.block.type === "text")
        written.text += chunk.block.text;
      if (chunk.type === "usage") written.ending.push(chunk);
      if (chunk.type !== "finish") continue;
      if (chunk.reason.failure) return { text: "", ending: [chunk] };
      // DSH would throw away a summary that reached the limit, and the chat would then be stuck.
      written.ending.push({ type: "finish", reason: { kind: "stop" } });
    }
    return { ...written, text: written.text.trim() };
  }

  private say(text: string) {
    return this.dsh.createUserMessage({
      content: [{ type: "text", text }],
      source: { kind: "compaction" },
    });
  }
}

const spoken = (content: Json[]) =>
  content
    .filter(({ type }) => type !== "reasoning")
    .map(wordsOf)
    .join("\n");

/** The summary and then the notes, in about `room` tokens. The longest notes are cut first. */
function withNotes(summary: string, notes: Message[], room: number): string {
  if (notes.length === 0 || room < 4 * LEAST_NOTE_TOKENS) return clipText(summary, room);
  const texts = notes.map(({ content }) => spoken(content));
  const sizes = texts.map(countText);
  const total = (most: number) => sizes.reduce((sum, size) => sum + Math.min(size, most), 0);
  const start = `${clipText(summary, room - total(room / 4 / notes.length))}\n\n${NOTES}\n\n`;
  const left = room - countText(start);
  let most = left;
  while (most > LEAST_NOTE_TOKENS && total(most) > left) most *= 0.9;
  return start + clipText(texts.map((text) => clipText(text, most)).join("\n\n"), left);
}
