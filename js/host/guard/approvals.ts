/**
 * Asks the user to allow a call. DSH's own approvals carry neither a diff nor a reason, and its
 * widest preset turns them off, so ours travel as its questions, which any DSH client can answer.
 */

import type { Agent, Dsh, Execution, Session } from "../dsh";
import {
  ALLOW_FOR_TURN,
  ALLOW_ONCE,
  type Approval,
  REJECT,
  type Verdict,
} from "../protocol.generated";

export class Approvals {
  /** For each session, the scopes that are allowed until its turn ends. */
  private readonly granted = new WeakMap<Session, Set<string>>();
  private readonly asking = new Set<Execution>();

  constructor(private readonly dsh: Dsh) {
    dsh.ctx.on("session/event", (session, { type }) => {
      if (["turn/end", "sandbox/mode", "working-directory/change"].includes(type))
        this.granted.delete(session);
    });
  }

  isAsking(agent: Agent): boolean {
    return [...this.asking].some((call) => call.agent === agent);
  }

  covers(agent: Agent, scope: string): boolean {
    return this.granted.get(agent.session)?.has(scope) ?? false;
  }

  /** Nothing if the call is allowed, and otherwise what to tell the model. */
  async ask(agent: Agent, call: Execution, verdict: Verdict): Promise<string | undefined> {
    const { reason, scope, before, after } = verdict;
    const tool = call.name;
    const approval: Approval = { tool, reason, scope, before, after, arguments: call.arguments };
    const question = {
      id: call.callId,
      question: `Allow ${tool}? ${reason}`,
      detail: JSON.stringify(call.arguments, null, 2).replace(/^/gm, "    "),
      options: [
        { label: ALLOW_ONCE },
        ...(scope ? [{ label: ALLOW_FOR_TURN, description: scope }] : []),
        { label: REJECT },
      ],
    };
    this.asking.add(call);
    const { answers } = await this.dsh.ctx.userQuestions
      .ask({ agent, questions: [question], approval, signal: call.signal })
      .finally(() => this.asking.delete(call));
    const { selected = [], custom = "" } = answers[0] ?? {};
    if (scope && selected[0] === ALLOW_FOR_TURN) {
      this.granted.set(agent.session, new Set(this.granted.get(agent.session)).add(scope));
      return undefined;
    }
    if (selected[0] === ALLOW_ONCE) return undefined;
    return `Refused: the user rejected this.${custom && ` Their reason: ${custom}`}`;
  }
}
