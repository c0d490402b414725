import { seedOf } from "./cut";
import type { Dsh, SessionEvent } from "./dsh";
import { isAside, type Policies } from "./policies";
import type { NewAside, UnrecordedAside } from "./protocol.generated";

/** Creates asides, and keeps each in DSH's archive except while it runs. */
export class Asides {
  private readonly queues = new Map<string, Promise<unknown>>();

  constructor(
    private readonly dsh: Dsh,
    private readonly policies: Policies,
  ) {
    dsh.ctx.on("agent/status", ({ agent, status }) => {
      if (status === "idle" && isAside(agent.id)) void this.archive(agent.id);
    });
  }

  /** Creating the same id again changes nothing. */
  create({ id, parent, cut, route, side, events }: NewAside): Promise<void> {
    const { ctx } = this.dsh;
    return this.inOrder(id, async () => {
      if (!isAside(id)) throw new Error(`${id} is not the id of an aside`);
      if (await this.exists(id)) return;
      await ctx.llm.resolveCallConfig(route);
      using source = await ctx.sessionQuery.observeSession(parent);
      const { seed: inherited = [], inheritedEventCount } = cut
        ? seedOf(this.dsh, source.events, cut)
        : {};
      const own = events.map((e, at) => ({ ...e, seq: inherited.length + at, time: Date.now() }));
      const { agentPreset, setup } = await ctx.sessionController.agents.composeAgent(
        source.projections.values.agentPreset,
      );
      await this.policies.store(id, side);
      const { agent } = await ctx.agents.create({
        sessionId: id,
        seed: [...inherited.map(withoutTimings), ...own],
        inheritedEventCount,
        meta: {
          cwd: source.header.cwd,
          parentSession: parent,
          isSeeded: cut !== null,
          agentPreset,
        },
        agentOptions: { provider: route.provider, model: route.model },
        setup: (scope, child) => {
          // A fork inherits the prompts that were queued in its parent.
          child.inbox.clear();
          return setup(scope, child);
        },
      });
      await ctx.sessions.flush(agent.session);
    });
  }

  /** Run `start`, which starts a turn. DSH blocks the turns of an archived session. */
  awake<T>(id: string, start: () => Promise<T>): Promise<T> {
    if (!isAside(id)) return start();
    return this.inOrder(id, async () => {
      await this.dsh.ctx.workspaceRegistry.unarchiveSession(id);
      return start();
    }).finally(() => void this.archive(id));
  }

  /** Archive the parent's idle asides, and give the own events of those not in `known`. */
  async reconcile({
    parent,
    known,
  }: {
    parent: string;
    known: string[];
  }): Promise<UnrecordedAside[]> {
    const { sessionQuery } = this.dsh.ctx;
    const unknown = [];
    for (const { header } of await sessionQuery.listSessions()) {
      if (header.parentSession !== parent || !isAside(header.id)) continue;
      await this.archive(header.id);
      if (known.includes(header.id)) continue;
      using child = await sessionQuery.observeSession(header.id, { projectionMode: "none" });
      const events = child.events.slice(child.inheritedEventCount);
      unknown.push({ id: header.id, createdAt: header.createdAt, events });
    }
    return unknown;
  }

  private archive(id: string): Promise<void> {
    const { agents, logger, workspaceRegistry } = this.dsh.ctx;
    return this.inOrder(id, async () => {
      if (agents.get(id)?.status !== "running") await workspaceRegistry.archiveSession(id);
    }).catch((error) =>
      logger.warn(`aside ${id} stays unarchived until it is next used: ${error}`),
    );
  }

  private async exists(id: string): Promise<boolean> {
    try {
      using _ = await this.dsh.ctx.sessionQuery.observeSession(id, { projectionMode: "none" });
      return true;
    } catch (error) {
      if ((error as { code?: string }).code === "SESSION_QUERY_SESSION_NOT_FOUND") return false;
      throw error;
    }
  }

  private inOrder<T>(id: string, operation: () => Promise<T>): Promise<T> {
    const result = (this.queues.get(id) ?? Promise.resolve()).then(operation);
    const settled: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.queues.get(id) === settled && this.queues.delete(id));
    this.queues.set(id, settled);
    return result;
  }
}

/** The parent's log keeps each answer a second time, chunk by chunk. A child need not copy that. */
function withoutTimings(event: SessionEvent): SessionEvent {
  if (event.type !== "assistant/message") return event;
  return { ...event, data: { ...event.data, stream: [] } };
}
