import { checkQuestion } from "./agent/window";
import type { Asides } from "./asides";
import { type Dsh, type Json, liveAgent, type Message, type Route } from "./dsh";
import { admitLeniently } from "./images";
import type { Models } from "./models/facts";
import { CONTEXT_SOURCE, type Prompt } from "./protocol.generated";

/** Starts turns with notebook context, and changes the model of one session alone. */
export class Turns {
  /** Context waiting for its prompt's turn. `agent.inject` would give it to the running one. */
  private readonly staged = new Map<string, Message>();

  constructor(
    private readonly dsh: Dsh,
    private readonly asides: Asides,
    private readonly models: Models,
  ) {
    const warn = (error: unknown) => dsh.ctx.logger.warn(`${error}`);
    // DSH writes in batches. A Host that is killed should not take a finished answer with it.
    dsh.ctx.on("agent/status", ({ agent, status }) => {
      if (status === "idle") this.flush(agent.id).catch(warn);
    });
    // The list of sessions reads titles from a cache, which DSH would write only seconds later.
    dsh.ctx.on("session/event", (session, { type }) => {
      if (type === "session/title") dsh.ctx.sessionProjectionCache.write(session).catch(warn);
    });
    dsh.ctx.on("agent/pre-step", async (_, next) => {
      const decision = await next();
      if (decision.kind === "reject") return decision;
      return { ...decision, messages: decision.messages.flatMap((m) => this.withContext(m)) };
    });
  }

  async prompt(
    { request, context }: { request: Prompt; context: Json[] },
    signal: AbortSignal,
  ): Promise<void> {
    const { ctx } = this.dsh;
    const { sessionId, requestId } = request;
    const route = ctx.sessionController.agents.selectionFor(
      await liveAgent(this.dsh, sessionId),
    ).current;
    checkQuestion(request.content, await this.models.describe(route));
    if (context.length > 0) {
      const content = await admitLeniently(this.dsh, context);
      const source = { kind: CONTEXT_SOURCE, rpcId: requestId };
      this.staged.set(requestId, this.dsh.createUserMessage({ content, source }));
    }
    // With no zone, DSH tells the model to ask about every date. This one is the notebook's own.
    const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
    const zoned = { ...request, clientTimeZone: this.dsh.canonicalClientTimeZone(zone) };
    try {
      await this.asides.awake(sessionId, () => ctx.sessionController.prompt(zoned, signal));
    } catch (error) {
      this.unstage(requestId);
      throw error;
    }
    await this.flush(sessionId);
  }

  unstage(requestId: string): void {
    this.staged.delete(requestId);
  }

  /** DSH leaves its queue waiting after a stop, a failure or a restart. Run it. */
  wake(sessionId: string): Promise<void> {
    return this.asides.awake(sessionId, async () => {
      const agent = await liveAgent(this.dsh, sessionId);
      if (agent.status === "idle" && agent.inbox.hasPending) agent.wakeDriver();
    });
  }

  /** The stock `session/selectModel` also makes the model the Host's default. */
  async selectModel(sessionId: string, route: Route): Promise<void> {
    const { ctx } = this.dsh;
    await ctx.llm.resolveCallConfig(route);
    ctx.sessionController.agents.selectForNextRequest(await liveAgent(this.dsh, sessionId), route);
  }

  private async flush(sessionId: string): Promise<void> {
    const { agents, sessions } = this.dsh.ctx;
    const agent = agents.get(sessionId);
    if (agent) await sessions.flush(agent.session);
  }

  private withContext(message: Message): Message[] {
    const requestId = message.source.rpcId ?? "";
    const context = this.staged.get(requestId);
    this.unstage(requestId);
    return context ? [context, message] : [message];
  }
}
