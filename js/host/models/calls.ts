/** Watches each model call of our conversations: fits the request, and repairs the reply. */

import type { Agent, Chunk, Dsh, Failure, ModelRequest } from "../dsh";
import type { Notice } from "../protocol.generated";
import { DroppedContext } from "./dropped-context";
import { Exchange, interceptRequests } from "./exchange";
import type { Model } from "./facts";
import { describeFailure } from "./failures";
import type { Providers } from "./providers";
import { ReplyRepair } from "./reply";
import { ThinkingSplitter } from "./thinking";
import { countMessages, countTools } from "./tokens";

/** What the caller knows of a call. */
export interface CallSetup {
  model: Model;
  promptWithoutTools?: string;
  notify?(kind: Notice["kind"]): void;
}

type Stream = AsyncIterable<Chunk>;
/** Takes over a call that DSH makes for a session, or returns nothing to leave it alone. */
type SessionHandler = (
  agent: Agent,
  request: ModelRequest,
  next: () => Stream,
) => Stream | undefined;

export class Calls {
  private readonly own = new WeakMap<ModelRequest, CallSetup>();
  private readonly dropped = new DroppedContext();

  constructor(
    private readonly dsh: Dsh,
    private readonly providers: Providers,
  ) {
    dsh.ctx.effect(interceptRequests);
    dsh.ctx.on("llm/stream", (request, next) => {
      const setup = this.own.get(request);
      return setup ? this.watch(request, setup, next) : next();
    });
  }

  /** Make a call of our own. */
  stream(request: ModelRequest, setup: CallSetup): Stream {
    const sized = withRoomToAnswer(request, setup.model);
    this.own.set(sized, setup);
    return this.dsh.ctx.llm.stream(sized);
  }

  onSessionCall(handler: SessionHandler): void {
    const { ctx } = this.dsh;
    ctx.on("llm/stream", (request, next) => {
      const agent = !this.own.has(request) && ctx.agents.get(request.sessionId ?? "");
      return (agent && handler(agent, request, next)) || next();
    });
  }

  async *watch(request: ModelRequest, setup: CallSetup, next: () => Stream): AsyncGenerator<Chunk> {
    const { model, notify } = setup;
    const exchange = new Exchange(model, setup.promptWithoutTools);
    const repair = new ReplyRepair(request.messages, () =>
      exchange.isChatCompletion ? new ThinkingSplitter(model.quirks) : undefined,
    );
    const chunks = exchange.run(() => next()[Symbol.asyncIterator]());
    // A generator runs in the context of whoever asks for its next value.
    const within: Stream = {
      [Symbol.asyncIterator]: () => ({
        next: () => exchange.run(() => chunks.next()),
        return: async () => (await chunks.return?.()) ?? { done: true, value: undefined },
      }),
    };
    let isFirst = true;
    for await (const raw of within) {
      if (isFirst && !exchange.sendsTools) notify?.("no-tools");
      isFirst = false;
      for (const chunk of repair.push(raw)) {
        if (chunk.type === "usage" && this.dropped.shows(request, model, chunk.usage))
          notify?.("server-dropped");
        const failure =
          chunk.type === "finish" && chunk.reason.kind === "error" && chunk.reason.failure;
        yield failure
          ? {
              type: "finish",
              reason: { kind: "error", failure: await this.explain(failure, model, exchange) },
            }
          : chunk;
      }
    }
  }

  private async explain(failure: Failure, model: Model, exchange: Exchange): Promise<Failure> {
    const keys = [...exchange.keys, ...(await this.providers.secretsOf(model.route.provider))];
    const described = describeFailure(failure, exchange.refusal, keys);
    const status = described.status ? ` (${described.status})` : "";
    return { ...described, message: `${model.providerName}${status}: ${described.message}` };
  }
}

/**
 * A thread may use half of the room that is kept for the answer, and vLLM refuses a request whose
 * longest answer would not fit after it.
 */
function withRoomToAnswer(request: ModelRequest, model: Model): ModelRequest {
  if (!model.isServer) return request;
  const left = model.window - countMessages(request.messages) - countTools(request.tools);
  const room = Math.floor(Math.max(left, model.answerTokens / 2));
  return { ...request, maxTokens: Math.min(request.maxTokens ?? model.answerTokens, room) };
}
