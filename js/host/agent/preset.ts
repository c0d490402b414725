/** Our agent preset: the parts of DSH that work in a notebook needs. Python writes its prompts. */

import type { Dsh, Json } from "../dsh";
import { PRESET } from "../protocol.generated";

const PLAN_MODE =
  "You are in plan mode. Read and search, ask what only the user can decide, and change nothing. " +
  "Then give the whole plan to exit_plan_mode, as Markdown that starts with a # title. Begin the " +
  "work only after the user has approved it there.";

const part = (name: string, config: Json = {}) => ({
  id: name,
  name: `@deepseek-ai/dsh-${name}`,
  config,
});

/** DSH wants the services of a preset kept apart from those of other presets. */
const group = (services: string[], parts: Json[]) => ({
  id: services.join("-"),
  name: "cordis:group",
  group: true,
  isolate: Object.fromEntries(services.map((service) => [service, true])),
  config: parts,
});

export async function registerPreset({ ctx }: Dsh): Promise<void> {
  const unregister = await ctx.agentPresets.register({
    id: PRESET,
    name: "Notebook",
    plugins: [
      part("persona", {
        prefix: "You help someone who works in Jupyter.",
        includeRuntimeContext: false,
      }),
      part("agent-instructions", { maxBytes: 65_536 }),
      // With no jobs, nothing that a turn starts can outlast it.
      part(process.platform === "win32" ? "tool-pwsh" : "tool-bash", {
        enableRunInBackground: false,
      }),
      part("tool-fs"),
      part("tool-fs-search", { sampleOverCapGlobResults: false }),
      part("skill-filesystem"),
      part("tool-skill"),
      part("tool-ask-user"),
      part("tool-todo", { allowParallelInProgress: true }),
      part("tool-web", { fetch: true, searchTimeoutMs: 60_000 }),
      group(["planMode"], [part("plan-mode", { section: PLAN_MODE })]),
      group(
        ["compaction", "toolResultPruner"],
        [
          // window.ts decides when to compact. This still does so after a provider has refused.
          part("compaction-basic", { headroomTokens: 0, thresholdRatio: 1, maxTokens: 8192 }),
          part("command-compact"),
          part("compaction-tool-result-pruner"),
        ],
      ),
    ],
  });
  ctx.effect(() => unregister);
}
