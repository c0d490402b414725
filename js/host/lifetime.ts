import type { Clients } from "./clients";
import type { Dsh } from "./dsh";
import type { Approvals } from "./guard/approvals";
import { awaitsUser } from "./last-turn";

/** Knows whether the Host is in use, and ends an embedded one that has long not been. */
export class Lifetime {
  private streams = 0;

  constructor(
    private readonly dsh: Dsh,
    private readonly clients: Clients,
    private readonly approvals: Approvals,
  ) {}

  /** A turn that waits for a person does not count: with no kernel it would wait for ever. */
  get working(): boolean {
    const running = this.dsh.ctx.agents.list().filter(({ status }) => status === "running");
    return this.streams > 0 || running.some((a) => !(awaitsUser(a) || this.approvals.isAsking(a)));
  }

  async *count<T>(stream: AsyncIterable<T>): AsyncGenerator<T> {
    this.streams++;
    try {
      yield* stream;
    } finally {
      this.streams--;
    }
  }

  exitWhenIdle(seconds: number): void {
    const { ctx } = this.dsh;
    // The kernel that read our address from stdout has closed its end.
    process.stdout.on("error", () => {});
    const timer = setTimeout(() => {
      if (this.clients.count > 0) return;
      if (this.working) timer.refresh();
      else this.exit();
    }, seconds * 1000);
    this.clients.on("change", () => timer.refresh());
    ctx.on("agent/status", () => timer.refresh());
    ctx.effect(() => () => clearTimeout(timer));
  }

  /** Exit unless that would cut work short or, with `ifUnused`, take the Host from a kernel. */
  retire(ifUnused: boolean): boolean {
    const running = this.dsh.ctx.agents.list().some((agent) => agent.status === "running");
    if (this.working || (this.clients.count > 0 && (ifUnused || running))) return false;
    // Later, so that the answer gets out first.
    setTimeout(() => this.exit(), 10);
    return true;
  }

  private exit(): void {
    this.dsh.ctx.get("appExit")(0);
  }
}
