/** Mending the log of a chat in which a model gave a tool call no id, or one id to two calls. */

import { copyFile, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import zlib from "node:zlib";
import type { Dsh, Json, SessionEvent } from "./dsh";
import { newCallId, validToolName } from "./models/reply";

/** The Host's Node has these, and the types of the Node that we build with do not. */
const zstd = zlib as unknown as {
  zstdCompressSync(text: string): Buffer;
  zstdDecompressSync(
    data: Buffer,
    options: { info: true },
  ): { buffer: Buffer; engine: { bytesWritten: number } };
};

/** Says whether it changed the log. The log as it was stays beside it. */
export async function mendLog({ ctx }: Dsh, sessionId: string): Promise<boolean> {
  const path = await ctx.sessionPersistence.resolveCurrentLog(sessionId);
  if (!path?.endsWith(".zstd") || ctx.agents.get(sessionId)) return false;
  const lease = await ctx.sessionPersistence.acquireLease(sessionId, undefined, dirname(path));
  try {
    const [header, ...lines] = decompress(await readFile(path))
      .trimEnd()
      .split("\n");
    const events: SessionEvent[] = lines.map((line) => JSON.parse(line));
    if (!mendCalls(events)) return false;
    // DSH wants the header in a frame of its own.
    const frames = [`${header}\n`, events.map((event) => `${JSON.stringify(event)}\n`).join("")];
    const draft = join(dirname(path), "mended.tmp");
    await copyFile(path, join(dirname(path), "damaged.bak"));
    await writeFile(draft, Buffer.concat(frames.map((frame) => zstd.zstdCompressSync(frame))), {
      mode: 0o600,
      flush: true,
    });
    await rename(draft, path);
    return true;
  } finally {
    await lease.release();
  }
}

/** Node reads one frame at a time, and DSH writes one for each batch of events. */
function decompress(data: Buffer): string {
  const frames = [];
  for (let at = 0; at < data.length; ) {
    const { buffer, engine } = zstd.zstdDecompressSync(data.subarray(at), { info: true });
    frames.push(buffer);
    at += engine.bytesWritten;
  }
  return Buffer.concat(frames).toString();
}

/** A step's calls are logged, and get their results, in the order in which the model made them. */
function mendCalls(events: SessionEvent[]): boolean {
  let isChanged = false;
  let unstarted: Json[] = [];
  let unanswered: Json[] = [];
  for (const { type, data, surfaceOp } of events) {
    const message = data?.message as (Json & { content: Json[] }) | undefined;
    if (type === "assistant/message" && message) {
      const calls = message.content.filter((block) => block.type === "tool-call");
      for (const [at, call] of calls.entries()) {
        if (call.id && calls.findIndex(({ id }) => id === call.id) === at) continue;
        Object.assign(call, { id: newCallId(), name: validToolName(call.name) });
        isChanged = true;
      }
      [unstarted, unanswered] = [[...calls], [...calls]];
    } else if (type === "tool/call") {
      const { id, name } = unstarted.shift() ?? {};
      Object.assign(data, { callId: id, name });
    } else if (type === "tool/result" && message && surfaceOp === "append") {
      const { id } = unanswered.shift() ?? {};
      Object.assign(message, {
        toolCallId: id,
        source: { ...(message.source as Json), callId: id },
      });
    }
  }
  return isChanged;
}
