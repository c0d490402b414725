/** Chooses the system prompt and the tools of each request, by what its model can take. */

import type { Agent, Assembly, Dsh, Route } from "../dsh";
import type { Model, Models } from "../models/facts";
import { countText, countTools } from "../models/tokens";
import type { Policies } from "../policies";
import {
  type ChatPolicy,
  type Declaration,
  PRESET,
  SMALL_WINDOW,
  type SystemPrompt,
} from "../protocol.generated";

/** The step that an agent is preparing or taking. */
export interface Step {
  model: Model;
  /** The tokens of its system prompt and its tools. */
  fixedTokens: number;
  tools: string[];
}

const SHELLS = ["bash", "pwsh"];
/** DSH declares it to every preset. A notebook's chat stays in the notebook's folder. */
const MOVES_THE_CHAT = "working_directory";
/** Of DSH's own sections, those that say something which our prompt cannot know. */
const KEPT_SECTIONS = /^(plan|mcp)/;
const PLAN_SECTION = "plan:policy";

export const isSmall = (model: Model) => model.window < SMALL_WINDOW;

export class Prompts {
  private readonly steps = new WeakMap<Agent, Step>();
  private hasSandbox?: Promise<boolean>;

  constructor(
    private readonly dsh: Dsh,
    policies: Policies,
    private readonly models: Models,
  ) {
    const { ctx } = dsh;
    ctx.on("system-prompt/assemble", async (_, { agent }, next) => {
      const assembly = await next();
      const chat = agent && policies.chatOf(agent);
      return agent && chat ? this.assemble(agent, chat, assembly) : assembly;
    });
    ctx.on("agent/created", ({ agent }) => {
      // DSH would follow the first question with a note on the folder, which our prompt names.
      const silent = { name: "working-directory:current", order: 0, text: "" };
      if (this.usesOurPreset(agent)) agent.ctx.systemPrompt.context(silent);
    });
  }

  stepOf(agent: Agent): Step | undefined {
    return this.steps.get(agent);
  }

  usesOurPreset(agent: Agent): boolean {
    return this.dsh.ctx.agentPresets.composedPreset(agent.ctx) === PRESET;
  }

  /** Nothing, if DSH's own prompt and tools are to stay. */
  choose({ prompts }: ChatPolicy, model: Model, preset?: string | null): SystemPrompt | undefined {
    if (!model.hasTools) return prompts?.withoutTools;
    // The tools of DSH's smallest preset take other arguments than those that we describe.
    if (isSmall(model) && preset !== "minimal") return prompts?.small;
    return preset === PRESET ? prompts?.full : undefined;
  }

  /** The tools to declare, out of those that are `registered`. Only what can work is offered. */
  declare(registered: Declaration[], model: Model, prompt?: SystemPrompt): Declaration[] {
    const described = registered.flatMap((tool) => {
      if (!prompt) return tool;
      const isUnknown = model.hasTools && !isSmall(model) && tool.name !== MOVES_THE_CHAT;
      return prompt.tools.find(({ name }) => name === tool.name) ?? (isUnknown ? tool : []);
    });
    return described.filter(
      ({ name }) =>
        (name !== "web_search" || canSearch(model.route)) &&
        (name !== "read_image" || model.seesImages),
    );
  }

  render({ text }: SystemPrompt, cwd: string): string {
    const values: Record<string, string> = { cwd, date: new Date().toLocaleDateString("sv") };
    return text.replace(/\{(cwd|date)\}/g, (_, name) => values[name] ?? "");
  }

  private async assemble(agent: Agent, chat: ChatPolicy, assembly: Assembly): Promise<Assembly> {
    const { ctx } = this.dsh;
    const model = await this.models.describe({ ...agent.options, ...assembly.variables });
    const chosen = this.choose(chat, model, ctx.agentPresets.composedPreset(agent.ctx));
    // The small set has no room for the tool that ends plan mode, until the user turns that on.
    const isPlanning = assembly.sections.some(({ name, text }) => name === PLAN_SECTION && text);
    const exit = chat.prompts?.full.tools.filter(({ name }) => name === "exit_plan_mode") ?? [];
    const prompt =
      chosen && isPlanning && model.hasTools
        ? { ...chosen, tools: [...chosen.tools, ...exit] }
        : chosen;
    const canRun = await this.canRunCommands(agent);
    const tools = this.declare(assembly.tools, model, prompt).filter(
      ({ name }) => canRun || !SHELLS.includes(name),
    );
    const sections = prompt
      ? [
          {
            name: PRESET,
            text: this.render(prompt, ctx.workingDirectory.get(agent.session)),
            interpolate: false,
          },
          ...assembly.sections.filter(({ name }) =>
            isSmall(model) ? name === PLAN_SECTION && model.hasTools : KEPT_SECTIONS.test(name),
          ),
        ]
      : assembly.sections;
    const fixedTokens = countText(sections.map(({ text }) => text).join("\n")) + countTools(tools);
    this.steps.set(agent, { model, fixedTokens, tools: tools.map(({ name }) => name) });
    return { ...assembly, sections, tools };
  }

  /** DSH runs no command where it has no sandbox, unless the chat has full access. */
  private async canRunCommands({ session }: Agent): Promise<boolean> {
    const { agents, sandbox, sandboxPolicy } = this.dsh.ctx;
    // An aside is read-only, and yet must declare what its parent does, to share its prefix.
    const policy = sandboxPolicy.resolve({
      session: agents.get(session.header.parentSession ?? "")?.session ?? session,
    });
    if (policy.mode === "danger-full-access") return true;
    this.hasSandbox ??= sandbox.confine(["true"], policy).then(
      () => true,
      (error) => error.code !== "SANDBOX_UNAVAILABLE",
    );
    return this.hasSandbox;
  }
}

/** A search goes to DeepSeek with the chat's DeepSeek key, so it is for chats that are there already. */
export const canSearch = ({ provider }: Route) =>
  provider === "deepseek-official" && !process.env.DEEPSEEK_BASE_URL;
