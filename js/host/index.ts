/** The DSH plugin. It holds what must run inside the Host; Python decides what it does. */

import { registerPreset } from "./agent/preset";
import { Prompts } from "./agent/prompts";
import { Steps } from "./agent/steps";
import { Summaries } from "./agent/summaries";
import { Windows } from "./agent/window";
import { Asides } from "./asides";
import { Clients } from "./clients";
import { mendLog } from "./damaged-logs";
import { type Context, liveAgent, load, services } from "./dsh";
import { Approvals } from "./guard/approvals";
import { Guard } from "./guard/guard";
import { GuardProcess } from "./guard/process";
import { Sandboxes } from "./guard/sandboxes";
import { admitLeniently } from "./images";
import { Lifetime } from "./lifetime";
import { Calls } from "./models/calls";
import { Models } from "./models/facts";
import { Providers } from "./models/providers";
import { Policies } from "./policies";
import { PROTOCOL } from "./protocol.generated";
import { Records } from "./records";
import { serve } from "./routes";
import { Stopping } from "./stopping";
import { Threads } from "./threads";
import { Turns } from "./turns";

export const name = "dsh-aside-jupyter";
export const inject = services;

export async function apply(
  ctx: Context,
  config?: { idleSeconds?: number; python?: string },
): Promise<void> {
  const dsh = await load(ctx);
  const records = new Records(dsh);
  const clients = new Clients();
  const policies = new Policies(dsh, records, clients);
  const asides = new Asides(dsh, policies);
  const models = new Models(dsh, records);
  const providers = new Providers(dsh);
  const calls = new Calls(dsh, providers);
  const prompts = new Prompts(dsh, policies, models);
  const threads = new Threads(dsh, { calls, models, policies, prompts });
  const turns = new Turns(dsh, asides, models);
  const approvals = new Approvals(dsh);
  const process = new GuardProcess(dsh, config?.python ?? "python3");
  const sandboxes = new Sandboxes(dsh);
  const guard = new Guard(dsh, { approvals, policies, process, prompts, sandboxes });
  const lifetime = new Lifetime(dsh, clients, approvals);
  const hello = { type: "hello", protocol: PROTOCOL, dsh: dsh.getDshRuntimeVersion() };

  const summaries = new Summaries(dsh, models, calls);
  new Steps(dsh, {
    calls,
    guard,
    models,
    policies,
    prompts,
    summaries,
    windows: new Windows(dsh, prompts),
  });
  await registerPreset(dsh);
  new Stopping(dsh, policies);
  if (config?.idleSeconds) lifetime.exitWhenIdle(config.idleSeconds);

  serve(ctx, {
    attach: ({ client }, signal) => clients.attach(client, hello, signal),
    answer: ({ owner, ...answer }) => {
      if (owner) clients.own(owner);
      clients.answer(answer);
    },
    retire: ({ ifUnused }) => lifetime.retire(ifUnused),

    "models/describe": ({ route }) => models.describe(route),
    "providers/has-key": ({ reference, digest }) => providers.hasKey(reference, digest),
    "providers/store": ({ provider, key, settings }) =>
      providers.storeCredential(provider, key, settings),
    "providers/delete": ({ provider }) => providers.deleteCredential(provider),
    "providers/request": (request, signal) => providers.request(request, signal),
    "providers/trust": ({ files }) => providers.trust(files),

    "records/read": ({ collection, key }) => records.read(collection, key),
    "records/list": ({ collection }) => records.list(collection),
    "records/write": async ({ collection, key, value }) => {
      await records.write(collection, key, value);
      if (collection[0] === "providers") models.forgetQuirks(key);
      clients.broadcast({ type: "record", collection, key, value });
    },

    "set-policy": ({ owner, policy }) => {
      clients.own(owner);
      return policies.store(owner.session, policy);
    },
    "close-shells": async ({ session }) => sandboxes.closeShells(await liveAgent(dsh, session)),
    "change-directory": async ({ session, cwd }) => {
      await ctx.workingDirectory.set(await liveAgent(dsh, session), cwd);
    },
    prompt: (body, signal) => {
      if (body.owner) clients.own(body.owner);
      process.start();
      return turns.prompt(body, signal);
    },
    "drop-context": ({ requestId }) => turns.unstage(requestId),
    "mend-log": ({ session }) => mendLog(dsh, session),
    wake: ({ session }) => turns.wake(session),
    "select-model": ({ session, route }) => turns.selectModel(session, route),

    "asides/create": (body) => asides.create(body),
    "asides/reconcile": (body) => asides.reconcile(body),

    "threads/admit": ({ content, isContext }) =>
      isContext ? admitLeniently(dsh, content) : ctx.attachments.admitPromptContent(content),
    "threads/image": async ({ image }) =>
      Buffer.from((await ctx.attachments.readImage(image)).data).toString("base64"),
    "threads/generate": (body, signal) => {
      if (body.thread.side.allow.length > 0) process.start();
      return lifetime.count(threads.generate(body, signal));
    },
    "threads/run-tool": (body, signal) => threads.runTool(body, signal),
  });
}
