/** The DSH plugin. It holds what must run inside the Host; Python decides what it does. */

import { createHash } from "node:crypto";
import { Asides } from "./asides";
import { Clients } from "./clients";
import { type Context, liveAgent, load, services } from "./dsh";
import { installGuards } from "./guards";
import { admitLeniently } from "./images";
import { Lifetime } from "./lifetime";
import { Policies } from "./policies";
import { PROTOCOL } from "./protocol.generated";
import { Records } from "./records";
import { serve } from "./routes";
import { Threads } from "./threads";
import { Turns } from "./turns";

export const name = "dsh-aside-jupyter";
export const inject = services;

export async function apply(ctx: Context, config?: { idleSeconds?: number }): Promise<void> {
  const dsh = await load(ctx);
  const records = new Records(dsh);
  const clients = new Clients();
  const policies = new Policies(dsh, records, clients);
  const asides = new Asides(dsh, policies);
  const threads = new Threads(dsh, policies);
  const turns = new Turns(dsh, asides);
  const lifetime = new Lifetime(dsh, clients);
  const hello = { type: "hello", protocol: PROTOCOL, dsh: dsh.getDshRuntimeVersion() };

  installGuards(dsh, policies);
  if (config?.idleSeconds) lifetime.exitWhenIdle(config.idleSeconds);

  serve(ctx, {
    attach: ({ client }, signal) => clients.attach(client, hello, signal),
    answer: (answer) => clients.answer(answer),
    retire: ({ ifUnused }) => lifetime.retire(ifUnused),
    "has-key": async ({ digest }) => {
      const key = await ctx.credentials.resolve("DEEPSEEK_API_KEY");
      return key && createHash("sha256").update(key.value).digest("hex") === digest;
    },
    "model-info": ({ provider, model }) => ctx.llm.resolveModelInfo(provider, model),

    "records/read": ({ collection, key }) => records.read(collection, key),
    "records/list": ({ collection }) => records.list(collection),
    "records/write": async ({ collection, key, value }) => {
      await records.write(collection, key, value);
      clients.broadcast({ type: "record", collection, key, value });
    },

    "set-policy": ({ owner, policy }) => {
      clients.own(owner);
      return policies.store(owner.session, policy);
    },
    "change-directory": async ({ session, cwd }) => {
      await ctx.workingDirectory.set(await liveAgent(dsh, session), cwd);
    },
    prompt: (body, signal) => {
      if (body.owner) clients.own(body.owner);
      return turns.prompt(body, signal);
    },
    "drop-context": ({ requestId }) => turns.unstage(requestId),
    wake: ({ session }) => turns.wake(session),
    "select-model": ({ session, route }) => turns.selectModel(session, route),

    "asides/create": (body) => asides.create(body),
    "asides/reconcile": (body) => asides.reconcile(body),

    "threads/admit": ({ content, isContext }) =>
      isContext ? admitLeniently(dsh, content) : ctx.attachments.admitPromptContent(content),
    "threads/image": async ({ image }) =>
      Buffer.from((await ctx.attachments.readImage(image)).data).toString("base64"),
    "threads/generate": (body, signal) => lifetime.count(threads.generate(body, signal)),
    "threads/run-tool": (body, signal) => threads.runTool(body, signal),
  });
}
