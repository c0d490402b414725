/**
 * Repairing a Chat Completions response before DSH's library reads it. That library would merge
 * two calls that share an index, and take an unusual finish reason for an error.
 */

import type { Json } from "../dsh";
import { parseJson } from "./failures";

interface CallDelta {
  index?: number | null;
  id?: string;
  function?: { name?: string; arguments?: unknown };
}

interface Choice {
  delta?: Json;
  message?: Json;
  finish_reason?: string | null;
}

interface Call {
  index?: number;
  id: string;
  name: string;
  arguments: string;
}

const CUT_SHORT = ["length", "max_tokens", "max_output_tokens", "max_length", "model_length"];
const FAILED = [
  "abort",
  "content_filter",
  "error",
  "insufficient_system_resource",
  "model_context_window_exceeded",
  "network_error",
  "sensitive",
];
const DONE = "[DONE]";

export function repairResponse(response: Response): Response {
  const repair = new StreamRepair();
  let unread = "";
  const lines = new TransformStream<string, string>({
    transform(text, output) {
      const complete = (unread + text).split(/\r?\n/);
      unread = complete.pop() ?? "";
      output.enqueue(complete.map((line) => repair.line(line)).join(""));
    },
    flush: (output) => output.enqueue(repair.line(unread) + repair.end()),
  });
  const body = response.body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(lines)
    .pipeThrough(new TextEncoderStream());
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

class StreamRepair {
  private readonly calls: Call[] = [];
  private reason?: string;
  private isEnded = false;
  /** What came before the first event. A server that cannot stream sends its whole answer so. */
  private whole: string | undefined = "";

  line(line: string): string {
    if (!line.startsWith("data:")) {
      if (this.whole !== undefined) this.whole += line;
      return "";
    }
    this.whole = undefined;
    const data = line.slice("data:".length).trim();
    if (data === DONE) {
      this.reason ??= "stop";
      return this.end();
    }
    const chunk = parseJson(data);
    // Passing on what cannot be read fails the call, where skipping it would lose words unseen.
    return chunk === undefined ? data && `data: ${data}\n\n` : this.chunk(chunk);
  }

  /** The calls' arguments and the finish reason, which wait until nothing more can change them. */
  end(): string {
    if (this.isEnded) return "";
    this.isEnded = true;
    const whole = this.whole ? this.chunk(parseJson(this.whole)) : "";
    if (!this.reason) return whole;
    const tool_calls = this.calls.map((call, index) => ({
      index,
      function: { arguments: unquoted(call.arguments) },
    }));
    const usual = tool_calls.length ? "tool_calls" : "stop";
    const finish_reason = CUT_SHORT.includes(this.reason)
      ? "length"
      : FAILED.includes(this.reason)
        ? this.reason
        : usual;
    return `${whole}${event({ choices: [{ delta: { tool_calls }, finish_reason }] })}data: ${DONE}\n\n`;
  }

  private chunk(chunk: unknown): string {
    const choice = (chunk as { choices?: Choice[] } | null | undefined)?.choices?.[0];
    if (!choice) return chunk ? event(chunk) : "";
    if (choice.finish_reason) this.reason = String(choice.finish_reason).toLowerCase();
    const { content, tool_calls, ...rest } = choice.delta ?? choice.message ?? {};
    const deltas = [tool_calls ?? []].flat() as (CallDelta | null)[];
    const delta = {
      ...rest,
      content: textOf(content),
      tool_calls: deltas.flatMap((each) => this.add(each ?? {})),
    };
    return event({ ...(chunk as Json), choices: [{ ...choice, delta, finish_reason: null }] });
  }

  /** Returns a delta that only names the call, so that the transcript can already show it. */
  private add({ index: place, id, function: given }: CallDelta): CallDelta[] {
    const index = place ?? undefined;
    const piece = given?.arguments ?? "";
    const delta = {
      index,
      id: String(id ?? ""),
      name: String(given?.name ?? ""),
      arguments: typeof piece === "string" ? piece : JSON.stringify(piece),
    };
    if (!(delta.id || delta.name || delta.arguments)) return [];
    const candidates = this.calls.filter((each) => index === undefined || each.index === index);
    let call = candidates.findLast((each) => delta.id && each.id === delta.id) ?? candidates.at(-1);
    if (
      call &&
      delta.id &&
      call.id === delta.id &&
      call.arguments === delta.arguments &&
      isWhole(call)
    )
      return [];
    if (!call || beginsAnother(call, delta)) {
      call = delta;
      this.calls.push(call);
    } else {
      call.id ||= delta.id;
      call.name ||= delta.name;
      // Some servers open a call with an empty object, and then send the real one.
      call.arguments =
        (call.arguments === "{}" && delta.arguments ? "" : call.arguments) + delta.arguments;
    }
    // The library would also merge two calls that share an id. The later one gets its own further on.
    const isFirst = this.calls.find((each) => each.id === call.id) === call;
    return [
      {
        index: this.calls.indexOf(call),
        id: isFirst ? call.id : "",
        function: { name: call.name },
      },
    ];
  }
}

/** Whether a delta that has the index of `call` is the start of a new call. */
function beginsAnother(call: Call, delta: Call): boolean {
  if (!(call.name && delta.name)) return false;
  const hasOtherId = Boolean(call.id && delta.id) && call.id !== delta.id;
  // Some servers repeat the name in each delta, so the same name says nothing until the call is whole.
  return (
    call.name !== delta.name ||
    hasOtherId ||
    (isWhole(call) && (Boolean(delta.arguments) || !delta.id))
  );
}

const isWhole = (call: Call) =>
  call.arguments.trimEnd().endsWith("}") && parseJson(call.arguments) !== undefined;

/** Some models encode their arguments twice. */
function unquoted(text: string): string {
  const inner = text.startsWith('"') ? parseJson(text) : undefined;
  return typeof inner === "string" ? inner : text;
}

function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map(textOf).join("");
  return String((typeof content === "object" ? (content as Json | null)?.text : content) ?? "");
}

const event = (chunk: unknown) => `data: ${JSON.stringify(chunk)}\n\n`;
