import type { Clients } from "./clients";
import type { Agent, Context, Dispose, Dsh, Execution, Header, Json } from "./dsh";
import { admitLeniently } from "./images";
import {
  ASIDE_PREFIX,
  type ChatPolicy,
  type Declaration,
  type Owner,
  type SidePolicy,
} from "./protocol.generated";
import type { Records } from "./records";

export const isAside = (sessionId: string) => sessionId.startsWith(ASIDE_PREFIX);

/** Stores the policies, finds the ones that govern an agent, and declares its tools. */
export class Policies {
  private readonly declared = new WeakMap<Agent, { tools: string; undo: Dispose[] }>();
  private readonly standIns = new WeakMap<
    Agent,
    { chat: ChatPolicy; side: SidePolicy; owner: Owner }
  >();

  constructor(
    private readonly dsh: Dsh,
    private readonly records: Records,
    private readonly clients: Clients,
  ) {
    dsh.ctx.on("agent/created", ({ agent }) => this.equip(agent));
    for (const agent of dsh.ctx.agents.list()) this.equip(agent);
  }

  async store(sessionId: string, policy: ChatPolicy | SidePolicy): Promise<void> {
    await this.records.write(["policies"], sessionId, policy);
    const agent = this.dsh.ctx.agents.get(sessionId);
    if (agent) this.equip(agent);
  }

  chatOf(agent: Agent): ChatPolicy | undefined {
    return this.standIns.get(agent)?.chat ?? this.stored(this.rootOf(agent.session.header));
  }

  sideOf(agent: Agent): SidePolicy | undefined {
    if (!isAside(agent.id)) return this.standIns.get(agent)?.side;
    return this.stored(agent.id) ?? { allow: [], system: null };
  }

  /** The agent of the main chat that this one works for, if that is live. */
  rootAgentOf(agent: Agent): Agent {
    return this.dsh.ctx.agents.get(this.rootOf(agent.session.header)) ?? agent;
  }

  secretsOf(agent: Agent): string[] {
    const owner = this.standIns.get(agent)?.owner;
    const chat = owner?.session ?? this.rootOf(agent.session.header);
    return [...this.clients.secretsOf(chat), ...(owner?.secrets ?? [])];
  }

  governStandIn(agent: Agent, chat: ChatPolicy, side: SidePolicy, owner: Owner): void {
    this.standIns.set(agent, { chat, side, owner });
    for (const tool of chat.tools) this.declare(agent.ctx, tool, () => owner);
  }

  private equip(agent: Agent): void {
    if (agent.session.header.origin === "subagent") return;
    const side = this.sideOf(agent);
    const tools = this.chatOf(agent)?.tools ?? [];
    const previous = this.declared.get(agent);
    if (previous?.tools === JSON.stringify(tools)) return;
    for (const undo of previous?.undo ?? []) undo();
    const owner = () => this.clients.ownerOf(this.rootOf(agent.session.header));
    const undo = side?.system ? this.narrow(agent, side.system, side.allow) : [];
    undo.push(...tools.map((tool) => this.declare(agent.ctx, tool, owner)));
    this.declared.set(agent, { tools: JSON.stringify(tools), undo });
  }

  private narrow(agent: Agent, system: string, allow: string[]): Dispose[] {
    const { systemPrompt } = agent.ctx;
    return [
      agent.ctx.on("system-prompt/assemble", async (_assembly, _context, next) => {
        const assembly = await next();
        return { ...assembly, tools: assembly.tools.filter((tool) => allow.includes(tool.name)) };
      }),
      systemPrompt.section({
        name: this.dsh.PERSONA_PREFIX_SECTION,
        order: systemPrompt.getSectionOrder("DEPLOYMENT_PERSONA_PREFIX"),
        text: system,
        complete: true,
      }),
    ];
  }

  private declare(scope: Context, tool: Declaration, owner: () => Owner | undefined): Dispose {
    return scope.tools.register({
      ...tool,
      output: { schema: { type: "array" }, render: (_: unknown, content: Json[]) => content },
      execute: async (_: unknown, call: Execution) => {
        const { content = [], errorCode } = await this.clients.relay(owner(), call);
        const text = () => content.map((block) => block.text).join("\n");
        if (errorCode) throw new this.dsh.HarnessError(text(), errorCode);
        return admitLeniently(this.dsh, content);
      },
    });
  }

  /** The main chat that an aside or a subagent belongs to; otherwise the session itself. */
  private rootOf({ id, origin, parentSession }: Header): string {
    if (!parentSession || !(isAside(id) || origin === "subagent")) return id;
    const parent = this.dsh.ctx.agents.get(parentSession);
    return parent ? this.rootOf(parent.session.header) : parentSession;
  }

  private stored<Policy>(sessionId: string): Policy | undefined {
    return (this.records.read(["policies"], sessionId) as Policy | null) ?? undefined;
  }
}
