/** Makes Stop end the jobs and the subagents that the turn started. DSH ends only the turn. */

import type { Agent, Dsh, Json, Message } from "./dsh";
import type { Policies } from "./policies";

const JOB_ENDS_WITHIN_MS = 60_000;

interface Turn {
  /** The jobs and the subagents that were running before it. */
  earlier: Set<string>;
  /** Commands that ran past their time, which DSH turns into jobs although nobody allowed one. */
  overdue: Set<string>;
}

export class Stopping {
  private readonly turns = new WeakMap<Agent, Turn>();
  /** For each chat, the subagents whose news must not wake it. */
  private readonly stopped = new WeakMap<Agent, Set<string>>();

  constructor(
    private readonly dsh: Dsh,
    private readonly policies: Policies,
  ) {
    const { ctx } = dsh;
    ctx.on("session/event", (session, { type, data }) => {
      const agent = type.startsWith("turn/") ? ctx.agents.get(session.id) : undefined;
      if (!agent || !policies.chatOf(agent)) return;
      if (type === "turn/start") this.begin(agent);
      // Later, since a session cannot log anything while it announces an event.
      if (type === "turn/end") queueMicrotask(this.ending(agent, data.reason as Json));
    });
    ctx.on("tools/result", ({ agent }, { value }) => {
      if (!agent || value?.kind !== "promoted") return;
      if (ctx.sandboxPolicy.resolve(agent).mode !== "danger-full-access")
        this.turns.get(agent)?.overdue.add(String(value.jobId));
    });
  }

  private begin(agent: Agent): void {
    const earlier = [...this.jobsOf(agent), ...this.subagentsOf(agent)].map(({ id }) => id);
    this.turns.set(agent, { earlier: new Set(earlier), overdue: new Set() });
  }

  private ending(agent: Agent, { kind }: Json): () => void {
    const turn = this.turns.get(agent);
    const ends = ({ id }: { id: string }) =>
      turn?.overdue.has(id) || (kind === "aborted" && turn?.earlier.has(id) === false);
    return () => {
      const subagents = this.subagentsOf(agent).filter(ends);
      for (const owner of [agent, ...subagents])
        for (const { id } of this.jobsOf(owner).filter(ends)) this.kill(id, owner);
      for (const subagent of subagents) {
        this.silenced(agent).add(subagent.id);
        subagent.cancel({ kind: "parent" });
      }
    };
  }

  private kill(job: string, owner: Agent): void {
    const { jobs, logger } = this.dsh.ctx;
    // The end of a job wakes its owner, unless someone is waiting for it.
    jobs.wait(job, JOB_ENDS_WITHIN_MS, owner.id).catch((error) => logger.warn(`${error}`));
    jobs.kill(job, owner.id, "its turn has ended");
  }

  /** DSH tells a chat that its subagent has ended, with a new turn. It can hear that later. */
  private silenced(agent: Agent): Set<string> {
    const known = this.stopped.get(agent);
    if (known) return known;
    const senders = new Set<string>();
    this.stopped.set(agent, senders);
    for (const method of ["followup", "steer"] as const) {
      const wake = agent[method].bind(agent);
      agent[method] = (message: Message) =>
        senders.delete(message.source.senderSessionId ?? "")
          ? agent.inject(message)
          : wake(message);
    }
    return senders;
  }

  private jobsOf({ id }: Agent): { id: string }[] {
    const jobs = this.dsh.ctx.jobs.list(id);
    return jobs.filter(({ owner, status }) => owner === id && status === "running");
  }

  private subagentsOf(chat: Agent): Agent[] {
    const isBusy = (agent: Agent) =>
      agent.status === "running" || agent.inbox.hasPending || this.jobsOf(agent).length > 0;
    return this.dsh.ctx.agents
      .list()
      .filter((agent) => agent.session.header.origin === "subagent" && isBusy(agent))
      .filter((agent) => this.policies.rootAgentOf(agent) === chat && agent !== chat);
  }
}
