import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { isSmall, type Prompts } from "./agent/prompts";
import { checkQuestion, clipNotes, largestPart } from "./agent/window";
import { seedOf } from "./cut";
import type { Agent, Dsh, Execution, Json, Message, Route } from "./dsh";
import type { Calls } from "./models/calls";
import { isSameModel, type Model, type Models, requestLimit } from "./models/facts";
import { clipBlocks, countMessages, countSession, countTools } from "./models/tokens";
import type { Policies } from "./policies";
import type { Cut, Declaration, Notice, Thread, ToolCall, ToolOutcome } from "./protocol.generated";

/** The start of a thread's request. */
interface Prefix {
  messages: Message[];
  tools?: Declaration[];
  toolHistory?: unknown;
  tokens: number;
  /** The model that it was made for, if it is the parent's. */
  route?: Route;
}

const CACHED_PREFIXES = 8;

/** Stateless model and tool calls for `%btw` and `%side`. Nothing here reaches the disk. */
export class Threads {
  private readonly prefixes = new Map<string, Prefix | undefined>();

  constructor(
    private readonly dsh: Dsh,
    private readonly parts: { calls: Calls; models: Models; policies: Policies; prompts: Prompts },
  ) {}

  async *generate(
    { thread, messages: own, declare }: { thread: Thread; messages: Message[]; declare: boolean },
    signal: AbortSignal,
  ): AsyncGenerator<Json> {
    const { calls, models, prompts } = this.parts;
    const { route } = thread;
    const model = await models.describe(route);
    checkQuestion(own.findLast(({ source }) => source.kind === "user")?.content ?? [], model);
    const prefix = await this.prefixFor(thread, model);
    const notices: Notice["kind"][] = [];
    const messages = fitWindow(prefix, own, model, () => notices.push("left-out"));
    // Bedrock refuses a history that has tool calls unless the request declares tools.
    const declares = declare || route.provider === "amazon-bedrock";
    const request = {
      // With no session id, DSH's adapters neither log the call nor attach a session log to it.
      ...(await this.dsh.ctx.llm.resolveCallConfig(route)),
      ...(declares && { tools: prefix.tools, toolHistory: prefix.toolHistory }),
      messages: messages.filter(({ role }) => declares || role !== "developer"),
      signal,
    };
    const promptWithoutTools =
      prefix.route && prompts.render(thread.chat.prompts.withoutTools, thread.cwd);
    const assembler = new this.dsh.BlockAssembler();
    for await (const chunk of calls.stream(request, {
      model,
      promptWithoutTools,
      notify: (kind) => notices.push(kind),
    })) {
      for (const kind of notices.splice(0))
        yield { type: "notice", notice: { kind, model: route.model } };
      assembler.push(chunk);
      yield chunk;
    }
    if (["error", "aborted"].includes(assembler.finish.kind)) return;
    const { replayState, usage } = assembler;
    const source = { provider: route.provider, model: route.model, replayState };
    yield { type: "message", message: assembler.message(source), usage };
  }

  runTool(
    { thread, call }: { thread: Thread; call: ToolCall },
    signal: AbortSignal,
  ): Promise<ToolOutcome> {
    const { ctx } = this.dsh;
    return this.asStandIn(thread, async (agent) => {
      const leave = ctx.sessions.enter(agent.session);
      const spillRoot = ctx.get("spillStore")?.root;
      const spill = spillRoot && this.dsh.sessionDir(spillRoot, agent.id);
      try {
        const { content, isError, error } = await ctx.tools.execute({
          ...call,
          agent,
          signal,
        } as Execution);
        const room = thread.route.provider
          ? largestPart(await this.parts.models.describe(thread.route))
          : Infinity;
        return {
          content: clipBlocks(content, room),
          isError,
          error: error?.info ?? null,
          spilled: Boolean(spill && existsSync(spill)),
        };
      } finally {
        leave();
        if (spill) await rm(spill, { recursive: true, force: true });
      }
    });
  }

  private async prefixFor(thread: Thread, model: Model): Promise<Prefix> {
    const inherited = thread.cut && (await this.inherited(thread.cut));
    if (!inherited?.route) return this.fresh(thread, model, []);
    if (isSameModel(inherited.route, model.route)) return inherited;
    // Another model shares no cache with the parent, and may have no room for its prompt.
    if (model.hasTools && !isSmall(model))
      return {
        ...inherited,
        tokens: countMessages(inherited.messages) + countTools(inherited.tools),
      };
    return this.fresh(
      thread,
      model,
      inherited.messages.filter((message) => !isInstruction(message)),
    );
  }

  /** The parent's request as of the cut, unless it had made none. */
  private async inherited(cut: Cut): Promise<Prefix | undefined> {
    const key = `${cut.session}@${cut.seq}`;
    const prefix = this.prefixes.get(key) ?? (await this.derive(cut));
    this.prefixes.delete(key);
    this.prefixes.set(key, prefix);
    for (const old of [...this.prefixes.keys()].slice(0, -CACHED_PREFIXES)) {
      this.prefixes.delete(old);
    }
    return prefix;
  }

  private async derive(cut: Cut): Promise<Prefix | undefined> {
    const { ctx } = this.dsh;
    using parent = await ctx.sessionQuery.observeSession(cut.session, { projectionMode: "none" });
    const id = `jupyter-thread-${randomUUID()}`;
    // Logged events are frozen, so a detached session can share them instead of copying.
    const detached = ctx.sessions.prepare(id, {
      eventState: "shared-frozen",
      ...seedOf(this.dsh, parent.events, cut),
      meta: { ...parent.header, id, isSeeded: true, parentSession: cut.session },
    });
    const header = detached.requestHeader();
    if (!header) return undefined;
    const { config: route, tools } = header;
    const messages = detached.deriveMessages();
    const tokens = countSession(
      detached,
      route,
      countMessages(messages.filter(isInstruction)) + countTools(tools),
    );
    return { messages, tools, toolHistory: detached.toolHistory(), tokens, route };
  }

  private async fresh(thread: Thread, model: Model, history: Message[]): Promise<Prefix> {
    const { prompts } = this.parts;
    const { allow, system } = thread.side;
    const messages = [this.dsh.createSystemMessage(system ?? ""), ...history];
    if (allow.length === 0) return { messages, tokens: countMessages(messages) };
    const registered = await this.asStandIn(thread, async (agent) =>
      agent.ctx.tools.schemas(agent),
    );
    const allowed = registered.filter(({ name }) => allow.includes(name));
    const tools = prompts.declare(
      allowed,
      model,
      prompts.choose(thread.chat, model, thread.preset),
    );
    return { messages, tools, tokens: countMessages(messages) + countTools(tools) };
  }

  /**
   * Act as an agent with the parent's tools and an empty session of its own. As the parent
   * itself, a `read` would mark the file as seen, and the parent could overwrite it unread.
   */
  private async asStandIn<T>(thread: Thread, act: (agent: Agent) => Promise<T>): Promise<T> {
    const { ctx } = this.dsh;
    const { cwd } = thread;
    const id = `jupyter-thread-${randomUUID()}`;
    // Seeded, because DSH would otherwise append this event, and an append is announced.
    const seed = [{ type: "working-directory/change", seq: 0, time: Date.now(), data: { cwd } }];
    const session = ctx.sessions.prepare(id, { seed, meta: { cwd } });
    const agent = { id, session, options: thread.route } as unknown as Agent;
    const scope = this.dsh.createScope(ctx, agent);
    agent.ctx = scope.ctx;
    try {
      await ctx.agentPresets.mount(scope.ctx, thread.preset ?? undefined);
      this.parts.policies.governStandIn(agent, thread.chat, thread.side, thread.owner);
      return await act(agent);
    } finally {
      await scope.dispose();
    }
  }
}

const isInstruction = ({ role }: Message) => role === "system" || role === "developer";

/** A thread may not compact its parent, so one that is too long goes without its oldest turns. */
function fitWindow(prefix: Prefix, own: Message[], model: Model, onLeftOut: () => void): Message[] {
  const messages = [...prefix.messages, ...clipNotes(own, Infinity, model)];
  const added = countMessages(messages.slice(prefix.messages.length));
  // The parent may have filled its own limit, and a side answer is short.
  if (prefix.tokens + added <= model.window - model.answerTokens / 2) return messages;
  const instructions = messages.filter(isInstruction);
  const history = messages.filter((message) => !isInstruction(message));
  const room = requestLimit(model) - countMessages(instructions) - countTools(prefix.tools);
  const starts = [...history.keys()].filter(
    (at) => history[at]?.role === "user" && history[at - 1]?.role !== "user",
  );
  // The notes before the first question say that this is a side conversation, and are sent once.
  const asked = own.findIndex(({ source }) => source.kind === "user");
  const opening = messages.slice(prefix.messages.length, prefix.messages.length + asked);
  const from = (start: number) => history.filter((m, at) => at >= start || opening.includes(m));
  const kept = from(starts.find((at) => countMessages(from(at)) <= room) ?? starts.at(-1) ?? 0);
  onLeftOut();
  if (countMessages(kept) <= room) return [...instructions, ...kept];
  return [...instructions, ...clipNotes(kept, room, model)];
}
