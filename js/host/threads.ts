import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { seedOf } from "./cut";
import type { Agent, Dsh, Execution, Json, Message } from "./dsh";
import type { Policies } from "./policies";
import type { Cut, Thread, ToolCall, ToolOutcome } from "./protocol.generated";

interface Prefix {
  messages: Message[];
  tools?: Json[];
  toolHistory?: unknown;
}

const CACHED_PREFIXES = 8;

/** Stateless model and tool calls for `%btw` and `%side`. Nothing here reaches the disk. */
export class Threads {
  private readonly prefixes = new Map<string, Prefix | undefined>();

  constructor(
    private readonly dsh: Dsh,
    private readonly policies: Policies,
  ) {}

  async *generate(
    body: { thread: Thread; messages: Message[]; declare: boolean },
    signal: AbortSignal,
  ): AsyncGenerator<Json> {
    const { ctx } = this.dsh;
    const { thread } = body;
    const { route, cut } = thread;
    const { messages, ...declarations } =
      (cut && (await this.inherited(cut))) || (await this.fresh(thread));
    const assembler = new this.dsh.BlockAssembler();
    // With no session id, DSH's adapters neither log the call nor attach a session log to it.
    for await (const chunk of ctx.llm.stream({
      ...(await ctx.llm.resolveCallConfig(route)),
      ...(body.declare ? declarations : {}),
      messages: [
        ...messages.filter((m) => body.declare || m.role !== "developer"),
        ...body.messages,
      ],
      signal,
    })) {
      assembler.push(chunk);
      if (chunk.type !== "block-end") yield chunk;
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
        const { content, isError } = await ctx.tools.execute({
          ...call,
          agent,
          signal,
        } as Execution);
        return { content, isError, spilled: Boolean(spill && existsSync(spill)) };
      } finally {
        leave();
        if (spill) await rm(spill, { recursive: true, force: true });
      }
    });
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
    const toolHistory = detached.toolHistory();
    return { messages: detached.deriveMessages(), tools: header.tools, toolHistory };
  }

  private async fresh(thread: Thread): Promise<Prefix> {
    const { allow, system } = thread.side;
    const messages = [this.dsh.createSystemMessage(system ?? "")];
    if (allow.length === 0) return { messages };
    const declared = await this.asStandIn(thread, async (agent) => agent.ctx.tools.schemas(agent));
    return { messages, tools: declared.filter((tool) => allow.includes(tool.name)) };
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
      this.policies.governStandIn(agent, thread.chat, thread.side, thread.owner);
      return await act(agent);
    } finally {
      await scope.dispose();
    }
  }
}
