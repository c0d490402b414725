/** What each step of our agents adds to the request, and the model call that it makes. */

import type { Agent, Chunk, Dispose, Dsh, Message, ModelRequest } from "../dsh";
import type { Guard } from "../guard/guard";
import type { CallSetup, Calls } from "../models/calls";
import type { Models } from "../models/facts";
import type { Policies } from "../policies";
import { NOTICE_EVENT, type Notice } from "../protocol.generated";
import { isSmall, type Prompts, type Step } from "./prompts";
import type { Summaries } from "./summaries";
import type { Windows } from "./window";

/** Notes of DSH's that tell a model with our prompt nothing that it can act on. */
const NEEDLESS_NOTES = ["model-selection", "runtime-context", "user-approval", "working-directory"];

export class Steps {
  private readonly listeners = new WeakMap<Agent, Dispose>();
  /** The model of which each agent's user was last told that it has no tools. */
  private readonly told = new WeakMap<Agent, string>();

  constructor(
    private readonly dsh: Dsh,
    private readonly parts: {
      calls: Calls;
      guard: Guard;
      models: Models;
      policies: Policies;
      prompts: Prompts;
      summaries: Summaries;
      windows: Windows;
    },
  ) {
    const { calls, policies, summaries } = parts;
    dsh.ctx.on("agent/status", ({ agent, status }) => {
      if (status === "running" && policies.chatOf(agent)) this.listenLast(agent);
    });
    calls.onSessionCall((agent, request, next) => {
      if (!policies.chatOf(agent)) return undefined;
      return request.purpose === "compaction"
        ? summaries.write(agent, request)
        : this.call(agent, request, next);
    });
  }

  /** The listener that was prepended last has the last word, and DSH prepends some of its own. */
  private listenLast(agent: Agent): void {
    this.listeners.get(agent)?.();
    const dispose = agent.ctx.on(
      "agent/pre-step",
      async ({ agent: stepping, signal }, next) => {
        const decision = await next();
        const step = this.parts.prompts.stepOf(agent);
        if (stepping !== agent || decision.kind === "reject" || !step) return decision;
        const arranged = this.arrange(agent, step, decision.messages);
        const messages = await this.parts.guard.screenNotes(agent, arranged);
        return {
          ...decision,
          messages: await this.parts.windows.makeRoom(agent, step, messages, signal),
        };
      },
      { prepend: true },
    );
    this.listeners.set(agent, dispose);
  }

  /** A small model answers whatever comes last, so that must be the user's words. */
  private arrange(agent: Agent, step: Step, messages: Message[]): Message[] {
    const needless = [
      ...(this.parts.prompts.usesOurPreset(agent) ? NEEDLESS_NOTES : []),
      ...(step.tools.includes("skill") ? [] : ["skill-catalog"]),
    ];
    const kept = messages.filter(({ source }) => !needless.includes(source.kind));
    // What belongs to a question, such as its notebook context, names the question's request.
    const rank = ({ source }: Message) => (source.kind === "user" ? 2 : source.rpcId ? 1 : 0);
    return kept.toSorted((a, b) => rank(a) - rank(b));
  }

  private async *call(
    agent: Agent,
    request: ModelRequest,
    next: () => AsyncIterable<Chunk>,
  ): AsyncGenerator<Chunk> {
    const { calls, models, policies, prompts } = this.parts;
    const model = await models.describe(request);
    if (request.purpose === "session-title" && isSmall(model)) {
      // It would compete with the answer for a small machine. DSH then takes the first words.
      const failure = { code: "NOT_WANTED", message: "A small model is not asked for a title." };
      yield { type: "finish", reason: { kind: "error", failure } };
      return;
    }
    const plain = !policies.sideOf(agent)?.system && policies.chatOf(agent)?.prompts?.withoutTools;
    const setup: CallSetup = {
      model,
      promptWithoutTools: plain
        ? prompts.render(plain, this.dsh.ctx.workingDirectory.get(agent.session))
        : undefined,
      notify: request.purpose
        ? undefined
        : (kind) => this.notify(agent, { kind, model: request.model }),
    };
    yield* calls.watch(request, setup, next);
  }

  private notify(agent: Agent, notice: Notice): void {
    if (notice.kind === "no-tools") {
      if (this.told.get(agent) === notice.model) return;
      this.told.set(agent, notice.model);
    }
    this.dsh.appendPluginRecord(agent.session, NOTICE_EVENT, notice);
  }
}
