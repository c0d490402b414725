/** Gives one call the sandbox that its verdict names, and lets a chat's own always be changed. */

import type { Agent, Dsh, Session } from "../dsh";
import type { Mode, Sandbox } from "../protocol.generated";

const NARROWEST_FIRST: Mode[] = ["read-only", "workspace-write", "danger-full-access"];

export class Sandboxes {
  private readonly lent = new WeakMap<Session, Sandbox>();
  private readonly standing: (session: Session) => Sandbox;

  /** Only some tools take a sandbox as an argument, and every one asks this service for it. */
  constructor(private readonly dsh: Dsh) {
    const service = dsh.ctx.sandboxPolicy;
    const { resolve } = Object.getPrototypeOf(service) as typeof service;
    this.standing = (session) => resolve.call(service, { session });
    service.resolve = (request) => ({
      ...resolve.call(service, request),
      ...(request?.session && this.lent.get(request.session)),
    });
    dsh.ctx.effect(() => () => Object.assign(service, { resolve }));
  }

  /** A subagent keeps the mode that it began with, and the user may since have narrowed it. */
  narrowest(agents: Agent[]): Mode {
    const modes = agents.map(({ session }) => this.standing(session).mode);
    return NARROWEST_FIRST.find((mode) => modes.includes(mode)) ?? "read-only";
  }

  /** DSH runs a tool that can write on its own, so no other call of the session can borrow this. */
  async lend<T>(agent: Agent, sandbox: Sandbox, run: () => Promise<T>): Promise<T> {
    const { session } = agent;
    this.lent.set(session, sandbox);
    try {
      return await run();
    } finally {
      if (this.lent.get(session) === sandbox) this.lent.delete(session);
      // A shell that stays open keeps the sandbox that it was opened with.
      const isWidest = sandbox.mode === "danger-full-access";
      if (isWidest && this.standing(session).mode !== sandbox.mode) await this.closeShells(agent);
    }
  }

  /** DSH refuses to change the mode of an agent that has a shell open. */
  async closeShells(agent: Agent): Promise<void> {
    const terminals = this.dsh.ctx.agentPresets.serviceFor(agent, "terminals");
    const open = terminals?.list(agent) ?? [];
    await Promise.all(open.map(({ sessionId }) => terminals?.kill(agent, sessionId)));
  }
}
