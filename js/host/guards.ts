import { statSync } from "node:fs";
import { sep } from "node:path";
import type { Agent, Dsh, Json } from "./dsh";
import type { Policies } from "./policies";

const SEARCH_TOOLS = ["grep", "glob"];

/** Enforce the policies on every tool call in the Host. */
export function installGuards(dsh: Dsh, policies: Policies): void {
  const { ctx } = dsh;
  const secrets = [dsh.dshHomePath(".credentials.yaml"), dsh.dshHomePath("jupyter", "hosts")];

  /** For one call: why a path is off limits, if it is. */
  async function screen(agent: Agent): Promise<(path: string) => Promise<string | undefined>> {
    const { hidden = [], hiddenNote } = policies.chatOf(agent) ?? {};
    const cwd = ctx.workingDirectory.get(agent.session);
    const real = (path: string) =>
      ctx.fs.resolve(path, { cwd }).then(
        (target) => target.targetKey,
        () => path,
      );
    const notebooks = await Promise.all(hidden.map(real));
    const credentials = await Promise.all(secrets.map(real));
    return async (path) => {
      const target = await real(path);
      if (notebooks.some((notebook) => covers(notebook, target))) return hiddenNote;
      if (credentials.some((secret) => covers(secret, target))) return "This file holds secrets.";
      return undefined;
    };
  }

  // A guard cannot be overruled by another plugin, as a pre-execute listener can.
  ctx.tools.guard(({ agent, name }) => {
    const side = agent && policies.sideOf(agent);
    if (!side || side.allow.includes(name)) return undefined;
    return `Refused: ${name} does not run in a read-only side conversation.`;
  });

  ctx.on("tools/pre-execute", async (call, next) => {
    const { agent, name } = call;
    const chat = agent && policies.chatOf(agent);
    if (!agent || !chat) return next();
    const path = call.arguments?.file_path ?? call.arguments?.path;
    if (typeof path === "string" && !SEARCH_TOOLS.includes(name)) {
      const reason = await (await screen(agent))(path);
      if (reason) return { kind: "deny", reason: `Refused: ${reason}` };
    }
    const gate = await next();
    const asks =
      gate.kind === "allow" &&
      chat.ask.includes(name) &&
      !policies.sideOf(agent) &&
      ctx.sandboxPolicy.resolve({ session: agent.session }).mode === "read-only" &&
      !escalates(name, call.arguments, agent);
    return asks ? { kind: "ask", reason: `${name} can reach the network.` } : gate;
  });

  /** A call that asks for a wider sandbox gets DSH's own approval, and one is enough. */
  function escalates(name: string, input: Json, agent: Agent): boolean {
    const schema = JSON.stringify(ctx.tools.schemas(agent).find((tool) => tool.name === name));
    const wider = ["workspace-write", "danger-full-access"];
    return wider.includes(`${input?.sandbox_permissions}`) && /"sandbox_permissions":/.test(schema);
  }

  ctx.on("tools/execute", async (call, next) => {
    const result = await next();
    const { agent, name } = call;
    if (name !== "grep" || result.isError || !agent || !policies.chatOf(agent)) return result;
    const whyHidden = await screen(agent);
    const found = result.value?.matches as { path: string }[];
    const matches: object[][] = [];
    for (const [path, inFile] of Map.groupBy(found, (match) => match.path)) {
      const reason = await whyHidden(path);
      matches.push(reason ? [{ path, lineNumber: 0, line: `(${reason})` }] : inFile);
    }
    // DSH renders a new result object again from its value.
    return { ...result, value: { matches: matches.flat() } };
  });
}

/** Whether `path` is `guarded`, lies under it, or is the same file by another name. */
function covers(guarded: string, path: string): boolean {
  if (path === guarded || path.startsWith(guarded + sep)) return true;
  const [a, b] = [guarded, path].map((p) => statSync(p, { bigint: true, throwIfNoEntry: false }));
  return a !== undefined && b !== undefined && a.dev === b.dev && a.ino === b.ino;
}
