/** Fitting a Chat Completions request to what a server takes. */

import type { Json } from "../dsh";
import type { Feature } from "./facts";

interface ChatMessage extends Json {
  role: string;
  content?: string | Json[] | null;
  tool_calls?: { function: { name: string; arguments: string } }[];
}

export interface ChatRequest extends Json {
  messages: ChatMessage[];
  tools?: Json[];
}

const ONE_PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

/** Each takes one feature out of a request. */
const WITHOUT: Record<Feature, (request: ChatRequest) => ChatRequest> = {
  tools: ({ tools: _, ...request }) => ({
    ...request,
    messages: request.messages.map(toolUseAsText),
  }),
  system: (request) => ({
    ...request,
    messages: request.messages.map((m) => (m.role === "system" ? { ...m, role: "user" } : m)),
  }),
  images: (request) => ({ ...request, messages: request.messages.map(imagesAsText) }),
  max_tokens: ({ max_tokens, ...request }) => ({ ...request, max_completion_tokens: max_tokens }),
  stream_options: ({ stream_options: _, ...request }) => request,
};

export function fitRequest(request: ChatRequest, refused: Iterable<Feature>): ChatRequest {
  const fitted = [...refused].reduce((each, feature) => WITHOUT[feature](each), request);
  const { tools, ...rest } = fitted;
  // Several servers refuse an empty list of tools.
  return { ...rest, ...(tools?.length && { tools }), messages: alternating(fitted.messages) };
}

/** Templates such as Gemma's and Mistral's refuse any order but user, assistant, user. */
export function alternating(messages: ChatMessage[]): ChatMessage[] {
  const result: ChatMessage[] = [];
  for (const message of messages) {
    const last = result.at(-1);
    const isSpeech = message.role === "user" || message.role === "assistant";
    if (isSpeech && last?.role === message.role && !last.tool_calls) {
      result[result.length - 1] = { ...message, content: joined(last.content, message.content) };
      continue;
    }
    if (message.role === "user" && last?.role === "tool")
      result.push({ role: "assistant", content: "(I have the results.)" });
    result.push(message);
  }
  return result;
}

/**
 * Find which features of a refused request are the cause, by sending tiny requests that have them.
 * The refusal's own words differ for each server, and its cause may be the request's content.
 */
export async function findRefused(
  request: ChatRequest,
  accepts: (probe: ChatRequest) => Promise<boolean>,
): Promise<Feature[]> {
  const hasImages = request.messages.some((m) => partsOf(m.content).some(isImage));
  const question = [
    { type: "text", text: "Say OK." },
    { type: "image_url", image_url: { url: ONE_PIXEL } },
  ];
  const probe: ChatRequest = {
    model: request.model,
    stream: true,
    stream_options: request.stream_options,
    max_tokens: 16,
    messages: [
      { role: "system", content: "Be brief." },
      { role: "user", content: hasImages ? question : "Say OK." },
    ],
    tools: [
      {
        type: "function",
        function: {
          name: "ping",
          description: "Ping.",
          parameters: { type: "object", properties: {} },
        },
      },
    ],
  };
  const absent: Feature[] = request.tools?.length ? [] : ["tools"];
  const works = (without: Feature[]) => accepts(fitRequest(probe, [...absent, ...without]));
  if (await works([])) return [];
  const optional: Feature[] = [
    "tools",
    "system",
    "stream_options",
    ...(hasImages ? ["images" as const] : []),
  ];
  for (const spelling of [[], ["max_tokens"]] as Feature[][]) {
    let refused = [...spelling, ...optional];
    if (!(await works(refused))) continue;
    for (const feature of optional) {
      const others = refused.filter((each) => each !== feature);
      if (absent.includes(feature) || (await works(others))) refused = others;
    }
    return refused;
  }
  return [];
}

function toolUseAsText({ tool_calls = [], ...message }: ChatMessage): ChatMessage {
  if (message.role === "tool")
    return { role: "user", content: joined("[Result of the tool]", message.content) };
  const calls = tool_calls.map(
    ({ function: f }) => `[Used the tool ${f.name} with ${f.arguments}]`,
  );
  return calls.length
    ? { ...message, content: joined(message.content, calls.join("\n")) }
    : message;
}

function imagesAsText(message: ChatMessage): ChatMessage {
  if (!Array.isArray(message.content)) return message;
  const note = "[An image was left out: this model cannot see images.]";
  return {
    ...message,
    content: message.content.map((part) => (isImage(part) ? note : part.text)).join("\n"),
  };
}

function joined(first: ChatMessage["content"], second: ChatMessage["content"]): string | Json[] {
  if (Array.isArray(first) || Array.isArray(second)) return [...partsOf(first), ...partsOf(second)];
  return [first, second].filter(Boolean).join("\n\n");
}

function partsOf(content: ChatMessage["content"]): Json[] {
  return Array.isArray(content) ? content : content ? [{ type: "text", text: content }] : [];
}

const isImage = (part: Json) => part.type === "image_url";
