import type { Dsh, SessionEvent } from "./dsh";
import type { Cut } from "./protocol.generated";

export function seedOf(dsh: Dsh, events: SessionEvent[], { seq, turns }: Cut) {
  // A Host that is killed loses its last events, and a later turn may get their numbers.
  const later = events.findIndex((e) => e.type === "turn/start" && Number(e.data.turn) > turns);
  const count = Math.min(seq + 1, later < 0 ? events.length : later);
  return { seed: dsh.buildForkSeed(events, count - 1), inheritedEventCount: count };
}
