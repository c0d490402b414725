/** Puts every tool call of our chats, their subagents and their side conversations to the guard. */

import { isDeepStrictEqual } from "node:util";
import { canSearch, type Prompts } from "../agent/prompts";
import type { Agent, Dsh, Execution, Gate, Json, Message, ToolResult } from "../dsh";
import { seesNotebook } from "../last-turn";
import type { Policies } from "../policies";
import {
  type GuardedCall,
  NOTICE_EVENT,
  REFUSED,
  type SubagentRefusal,
  type Verdict,
} from "../protocol.generated";
import type { Approvals } from "./approvals";
import type { GuardProcess } from "./process";
import type { Sandboxes } from "./sandboxes";

export class Guard {
  private readonly allowed = new WeakMap<Execution, Verdict>();
  private readonly failed = new WeakSet<Execution>();

  constructor(
    private readonly dsh: Dsh,
    private readonly parts: {
      approvals: Approvals;
      policies: Policies;
      process: GuardProcess;
      prompts: Prompts;
      sandboxes: Sandboxes;
    },
  ) {
    const { ctx } = dsh;
    const first = { prepend: true } as const;
    ctx.on("tools/pre-execute", async (call, next) => this.admit(call, await next()), first);
    // Another plugin's listener could pass ours by. It cannot overrule this.
    ctx.tools.guard((call) =>
      this.governed(call) && !this.allowed.has(call) ? "Refused: it was not judged." : undefined,
    );
    ctx.on("tools/execute", (call, next) => this.run(call, next), first);
    ctx.on(
      "tools/post-execute",
      async (call, { content }, next) => {
        const decision = await next();
        // A program that calls tools reads the exit code for itself.
        if (!this.failed.has(call) || call.parent || decision.kind === "block") return decision;
        return { ...decision, kind: "block", feedback: decision.content ?? content };
      },
      first,
    );
  }

  /** The same notes, masked. DSH makes them from files such as AGENTS.md. */
  screenNotes(agent: Agent, messages: Message[]): Promise<Message[]> {
    const screen = async (message: Message) => {
      if (message.source.kind === "user" || message.source.rpcId) return message;
      const note = this.describe(agent, { name: "", arguments: {} });
      const { value } = await this.parts.process.screen(note, message.content, false);
      return { ...message, content: value as Json[] };
    };
    return Promise.all(messages.map(screen));
  }

  /** The call's agent, if it is one of ours. Nobody is asked about a tool that does not exist. */
  private governed({ agent, name }: Execution): Agent | undefined {
    const { policies } = this.parts;
    if (!agent || policies.sideOf(agent)) return agent;
    return policies.chatOf(agent) && this.dsh.ctx.tools.get(name, agent) ? agent : undefined;
  }

  private async admit(call: Execution, others: Gate): Promise<Gate> {
    const agent = this.governed(call);
    if (!agent || !["allow", "ask"].includes(others.kind)) return others;
    const described = this.describe(agent, call);
    const { approvals, process } = this.parts;
    const verdict = await process.judge(described);
    const { kind, reason } = verdict;
    if (kind === "fail") return { kind: "deny", reason };
    if (kind === "refuse") {
      if (described.actor === "subagent") this.tellOfRefusal(agent, call, reason);
      return refusal(reason);
    }
    if (kind === "ask" && !approvals.covers(agent, verdict.scope)) {
      const markAsRead =
        verdict.after === null ? undefined : await this.readOnBehalf(described, call);
      const rejection = await approvals.ask(agent, call, verdict);
      if (rejection) return refusal(rejection);
      markAsRead?.();
    }
    this.allowed.set(call, verdict);
    return others;
  }

  /** DSH changes only a file that its agent has read. The user has seen the diff, which will do. */
  private async readOnBehalf({ cwd }: GuardedCall, call: Execution): Promise<() => void> {
    const { ctx } = this.dsh;
    const { file_path, path } = call.arguments;
    const target = await ctx.fs.resolve(String(file_path ?? path), { cwd });
    const version = (await ctx.fs.stat(target))?.version;
    // With this version, the change still fails if the file changes while the user decides.
    return () => version && ctx.emit("fs/observed", target, { kind: "present", version }, call);
  }

  private async run(call: Execution, next: () => Promise<ToolResult>): Promise<ToolResult> {
    const { agent, arguments: asked } = call;
    const verdict = this.allowed.get(call);
    if (!agent || !verdict) return next();
    // These may hold secrets again, so only the tool itself sees them.
    call.arguments = verdict.arguments as Json;
    const result = await this.parts.sandboxes.lend(agent, verdict.sandbox, next).finally(() => {
      call.arguments = asked;
    });
    const { isError, content, error } = result;
    const raw = isError ? { content, error } : result.value;
    try {
      const described = this.describe(agent, call);
      const { value, hasFailed } = await this.parts.process.screen(described, raw, isError);
      if (isError) return { ...(value as ToolResult), isError };
      if (hasFailed) this.failed.add(call);
      // DSH makes the text and the log's record of a new result again, from its value.
      const isAsItWas = isDeepStrictEqual([raw, verdict.arguments], [value, asked]);
      return isAsItWas ? result : { ...result, value: value as Json };
    } catch (cause) {
      throw new Error(
        `The result could not be masked, so it is withheld. ${(cause as Error).message}`,
      );
    }
  }

  private describe(agent: Agent, call: Pick<Execution, "name" | "arguments">): GuardedCall {
    const { ctx, dshHomePath, sessionDir } = this.dsh;
    const { policies, prompts, sandboxes } = this.parts;
    const chat = policies.chatOf(agent);
    const side = policies.sideOf(agent);
    const root = policies.rootAgentOf(agent);
    const folder = ctx.workingDirectory.get(root.session);
    const spillRoot = ctx.get("spillStore")?.root;
    const isSubagent = agent.session.header.origin === "subagent";
    return {
      name: call.name,
      arguments: call.arguments,
      actor: side ? "side" : isSubagent ? "subagent" : "chat",
      allow: side?.allow ?? [],
      mode: side ? "read-only" : sandboxes.narrowest([agent, root]),
      cwd: ctx.workingDirectory.get(agent.session),
      folders: [root.session.header.cwd ?? folder, folder],
      home: dshHomePath(),
      spills: spillRoot ? [agent, root].map(({ id }) => sessionDir(spillRoot, id)) : [],
      hidden: chat?.hidden ?? [],
      private: chat?.private ?? [],
      readable: chat?.readable ?? [],
      notebookTools: chat?.tools.map(({ name }) => name) ?? [],
      seesNotebook: seesNotebook(agent.session),
      canSearch: canSearch(prompts.stepOf(agent)?.model.route ?? agent.options),
      secrets: policies.secretsOf(agent),
    };
  }

  /** Nobody reads a subagent's own log, so this goes into its chat's. */
  private tellOfRefusal(agent: Agent, call: Execution, reason: string): void {
    const notice: SubagentRefusal = {
      kind: "subagent-refused",
      tool: call.name,
      arguments: JSON.stringify(call.arguments),
      reason,
    };
    const { session } = this.parts.policies.rootAgentOf(agent);
    this.dsh.appendPluginRecord(session, NOTICE_EVENT, notice);
  }
}

const refusal = (reason: string): Gate => ({
  kind: "deny",
  reason,
  info: { name: "Refusal", code: REFUSED },
});
