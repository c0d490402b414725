/** The HTTP side of one model call, which DSH gives a plugin no event for. */

import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { EventEmitter } from "node:events";
import type { Dispose } from "../dsh";
import { alternating, type ChatRequest, findRefused, fitRequest } from "./chat-request";
import { repairResponse } from "./chat-stream";
import type { Feature, Model } from "./facts";
import type { Refusal } from "./failures";

type Fetch = typeof globalThis.fetch;

const KEY_HEADERS = [
  "authorization",
  "x-api-key",
  "api-key",
  "x-goog-api-key",
  "cf-aig-authorization",
];
const REFUSED = [400, 422];
/** In JSON, only half of a surrogate pair is written as an escape. An escaped backslash is not one. */
const HALF_A_PAIR = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

const current = new AsyncLocalStorage<Exchange>();

/** Route the requests that are made within `Exchange.run` through that exchange, and no others. */
export function interceptRequests(): Dispose {
  const original = globalThis.fetch;
  globalThis.fetch = (input, init) =>
    current.getStore()?.fetch(original, input, init) ?? original(input, init);
  // Amazon's library does not use `fetch`. Of its requests we need only the status.
  const channels = ["http.client.request.created", "http2.client.stream.created"];
  const watch = (message: unknown) => {
    const exchange = current.getStore();
    const { request, stream } = message as Record<string, EventEmitter | undefined>;
    if (!exchange) return;
    (request ?? stream)?.once("response", (response) => {
      const status = response.statusCode ?? response[":status"];
      exchange.refusal = status >= 400 ? { status } : {};
    });
  };
  for (const channel of channels) subscribe(channel, watch);
  return () => {
    globalThis.fetch = original;
    for (const channel of channels) unsubscribe(channel, watch);
  };
}

export class Exchange {
  refusal: Refusal = {};
  /** The keys that were sent, to be hidden if the provider repeats them. */
  readonly keys: string[] = [];
  isChatCompletion = false;

  constructor(
    private readonly model: Model,
    /** The system prompt to use if the model turns out to take no tools. */
    private readonly promptWithoutTools?: string,
  ) {}

  run<T>(work: () => T): T {
    return current.run(this, work);
  }

  async fetch(send: Fetch, input: Parameters<Fetch>[0], init?: RequestInit): Promise<Response> {
    if (typeof init?.body !== "string" || input instanceof Request) return send(input, init);
    const url = new URL(input);
    // A gateway's one address serves two formats, and Anthropic's adds a /v1 of its own.
    url.pathname = url.pathname.replace(/\/v1\/v1\/messages$/, "/v1/messages");
    const headers = new Headers(init.headers);
    this.keys.push(
      ...KEY_HEADERS.flatMap((name) => headers.get(name)?.replace(/^Bearer /, "") ?? []),
    );
    if (this.model.query) {
      // Only Azure's addresses have a query, and it wants the key in a header of its own.
      url.search = this.model.query;
      headers.set("api-key", this.keys[0] ?? "");
    }
    const post = (body: string) => send(url, { ...init, headers, body });
    const body = init.body.replace(HALF_A_PAIR, (found) => (found.length > 2 ? "\ufffd" : found));
    this.isChatCompletion = url.pathname.endsWith("/chat/completions");
    try {
      const response = await (this.isChatCompletion
        ? this.complete(post, JSON.parse(body))
        : post(body));
      this.refusal = response.ok
        ? {}
        : {
            status: response.status,
            body: await response.clone().text(),
            retryAfter: response.headers.get("retry-after"),
          };
      return response.ok && this.isChatCompletion && this.isRepairable
        ? repairResponse(response)
        : response;
    } catch (error) {
      this.refusal = { cause: (error as { cause?: Refusal["cause"] }).cause };
      throw error;
    }
  }

  /** Mistral's own format shares the path, and has blocks of reasoning in its content. */
  private get isRepairable(): boolean {
    return this.model.route.provider !== "mistral";
  }

  private async complete(
    post: (body: string) => Promise<Response>,
    request: ChatRequest,
  ): Promise<Response> {
    const { isServer, quirks } = this.model;
    if (!isServer)
      return post(JSON.stringify({ ...request, messages: alternating(request.messages) }));
    // The call for a title runs beside the answer's, and may learn the cause before we do.
    const known = new Set(quirks.refuses);
    const response = await post(JSON.stringify(this.fitted(request)));
    if (!REFUSED.includes(response.status)) return response;
    let isConclusive = true;
    const found = await findRefused(request, async (probe) => {
      const answer = await post(JSON.stringify(probe));
      await answer.body?.cancel();
      isConclusive &&= answer.ok || REFUSED.includes(answer.status);
      return answer.ok;
    });
    if (!isConclusive || found.every((feature) => known.has(feature))) return response;
    await response.body?.cancel();
    for (const feature of found) quirks.refuses.add(feature);
    return post(JSON.stringify(this.fitted(request)));
  }

  get sendsTools(): boolean {
    return this.model.hasTools && !this.model.quirks.refuses.has("tools");
  }

  private fitted(request: ChatRequest): ChatRequest {
    const refused = new Set<Feature>(this.model.quirks.refuses);
    const [first, ...rest] = request.messages;
    if (this.sendsTools) return fitRequest(request, refused);
    const isForTools = request.tools?.length && first?.role === "system" && this.promptWithoutTools;
    const messages = isForTools
      ? [{ ...first, content: this.promptWithoutTools }, ...rest]
      : request.messages;
    return fitRequest({ ...request, messages }, refused.add("tools"));
  }
}
