/** What the end of a session's log says of its last turn. */

import type { Agent, Json, Session } from "./dsh";
import { NO_NOTEBOOK_SUFFIX } from "./protocol.generated";

/** The number of the event that began the session's last turn. */
export function turnStart(session: Session): number {
  let seq = session.seq - 1;
  while (seq > 0 && session.eventAt(seq)?.type !== "turn/start") seq--;
  return seq;
}

/** Whether the agent's turn is held up by a question that only a person can answer. */
export function awaitsUser({ session }: Agent): boolean {
  for (let seq = session.seq - 1; seq >= 0; seq--) {
    const event = session.eventAt(seq);
    if (event?.type === "approval/asked") return true;
    if (event?.type === "tool/call") {
      return ["ask_user_question", "exit_plan_mode"].includes(String(event.data.name));
    }
    if (["approval/decided", "tool/result", "step/start"].includes(event?.type ?? "")) break;
  }
  return false;
}

/** A turn that a job or a subagent began goes by the last one that the user did. */
export function seesNotebook(session: Session): boolean {
  let isAsked = false;
  for (let seq = session.seq - 1; seq >= 0; seq--) {
    const event = session.eventAt(seq);
    if (event?.type === "turn/start" && isAsked) break;
    const source = event?.type === "user/message" ? (event.data.source as Json) : {};
    if (source.kind !== "user") continue;
    if (String(source.rpcId).endsWith(NO_NOTEBOOK_SUFFIX)) return false;
    isAsked = true;
  }
  return true;
}
