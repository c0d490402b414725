/** The Python child process that judges tool calls and masks their results. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Dsh } from "../dsh";
import type { GuardedCall, Screened, Verdict } from "../protocol.generated";

const ANSWER_WITHIN_MS = 30_000;
/** The folder that holds our Python package, of which this bundle is a file. */
const PACKAGE_PARENT = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAM =
  "import sys; sys.path.insert(0, sys.argv[1]); import dsh_aside_jupyter; del sys.path[0];" +
  "from dsh_aside_jupyter.guard.process import main; main()";

interface Running {
  child: ChildProcessWithoutNullStreams;
  waiting: Map<number, PromiseWithResolvers<unknown>>;
}

export class GuardProcess {
  private running?: Running;
  private requests = 0;

  constructor(
    private readonly dsh: Dsh,
    private readonly python: string,
  ) {
    dsh.ctx.effect(() => () => this.running?.child.kill());
  }

  judge(call: GuardedCall): Promise<Verdict> {
    return this.ask("judge", { call });
  }

  screen(call: GuardedCall, value: unknown, isError: boolean): Promise<Screened> {
    return this.ask("screen", { call, value, is_error: isError });
  }

  /** Call it early, so that the first tool call need not wait for Python to start. */
  start(): Running {
    if (this.running) return this.running;
    // Isolated, so that no file in a chat's folder can stand in for a module.
    const child = spawn(this.python, ["-I", "-c", PROGRAM, PACKAGE_PARENT], { windowsHide: true });
    const running: Running = { child, waiting: new Map() };
    const end = (cause: unknown) => {
      if (this.running === running) this.running = undefined;
      const error = new Error(`The guard, which ${this.python} runs, has ended: ${cause}.`);
      for (const { reject } of running.waiting.values()) reject(error);
    };
    child.on("error", end).on("close", (code, signal) => end(signal ?? `exit code ${code}`));
    child.stdin.on("error", end);
    child.stderr.on("data", (text) => this.dsh.ctx.logger.warn(`guard: ${text}`));
    createInterface(child.stdout).on("line", (line) => {
      // A start-up hook of the Python environment may print before our program runs.
      if (!line.startsWith('{"id"')) return;
      const { id, value, error } = JSON.parse(line);
      if (error) running.waiting.get(id)?.reject(new Error(error));
      else running.waiting.get(id)?.resolve(value);
    });
    this.running = running;
    return running;
  }

  private async ask<Value>(operation: string, body: object): Promise<Value> {
    const { child, waiting } = this.start();
    const id = this.requests++;
    const answer = Promise.withResolvers<unknown>();
    const timer = setTimeout(() => {
      answer.reject(new Error("The guard took too long. Ask for less at once."));
      child.kill("SIGKILL");
    }, ANSWER_WITHIN_MS);
    waiting.set(id, answer);
    child.stdin.write(`${JSON.stringify({ id, operation, body })}\n`);
    try {
      return (await answer.promise) as Value;
    } finally {
      clearTimeout(timer);
      waiting.delete(id);
    }
  }
}
