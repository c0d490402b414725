import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import type { Execution, Json } from "./dsh";
import { turnStart } from "./last-turn";
import type { Owner } from "./protocol.generated";

/** A kernel that has not answered by now is holding the GIL, or is suspended. */
const ANSWER_WITHIN_MS = 8000;

export interface Answer {
  id: string;
  /** Absent when the kernel has only taken the call, and will answer once the user has. */
  content?: Json[];
  errorCode?: string | null;
}

/** The attached clients, which of them owns each session, and the tool calls relayed to them. */
export class Clients extends EventEmitter {
  private readonly outboxes = new Map<string, EventEmitter>();
  private readonly owners = new Map<string, Owner>();
  private readonly secrets = new Map<string, string[]>();
  private readonly calls = new Map<string, (answer: Answer) => void>();

  get count(): number {
    return this.outboxes.size;
  }

  /** What the Host has to tell one client, for as long as that client keeps listening. */
  async *attach(client: string, hello: Json, signal: AbortSignal): AsyncGenerator<Json> {
    const outbox = new EventEmitter().setMaxListeners(0);
    const items = on(outbox, "item", { signal });
    this.outboxes.set(client, outbox);
    this.emit("change");
    signal.addEventListener("abort", () => {
      if (this.outboxes.get(client) === outbox) this.outboxes.delete(client);
      outbox.emit("gone");
      this.emit("change");
    });
    yield hello;
    for await (const [item] of items) yield item;
  }

  own(owner: Owner): void {
    const { session, secrets } = owner;
    this.owners.set(session, owner);
    // A file can still hold a secret that a restarted kernel has forgotten.
    this.secrets.set(session, [...new Set([...this.secretsOf(session), ...secrets])]);
  }

  secretsOf(session: string): string[] {
    return this.secrets.get(session) ?? [];
  }

  ownerOf(session: string): Owner | undefined {
    return this.owners.get(session);
  }

  broadcast(item: Json): void {
    for (const outbox of this.outboxes.values()) outbox.emit("item", item);
  }

  async relay(owner: Owner | undefined, call: Execution): Promise<Answer> {
    const outbox = this.outboxes.get(owner?.client ?? "");
    if (!outbox) throw new Error("The notebook's kernel is not connected.");
    const id = randomUUID();
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    const giveUp = (reason: string) => () => {
      outbox.emit("item", { type: "abort", id });
      reject(new Error(reason));
    };
    const timer = setTimeout(giveUp("The notebook's kernel did not answer."), ANSWER_WITHIN_MS);
    const gone = giveUp("The notebook's kernel has gone.");
    const stopped = giveUp("Stopped. If it had started a cell, that is still running.");
    outbox.once("gone", gone);
    call.signal.addEventListener("abort", stopped);
    this.calls.set(id, (answer) => (answer.content ? resolve(answer) : clearTimeout(timer)));
    const { name, callId, agent } = call;
    outbox.emit("item", {
      type: "tool",
      id,
      name,
      callId,
      session: agent?.id,
      turn: agent && turnStart(agent.session),
      chat: owner?.session,
      notebook: owner?.notebook,
      arguments: call.arguments,
    });
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      outbox.off("gone", gone);
      call.signal.removeEventListener("abort", stopped);
      this.calls.delete(id);
    }
  }

  answer(answer: Answer): void {
    this.calls.get(answer.id)?.(answer);
  }
}
