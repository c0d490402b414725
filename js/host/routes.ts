import { ReadableStream } from "node:stream/web";
import type { Context } from "./dsh";

// biome-ignore lint/suspicious/noExplicitAny: each operation declares the body that it takes
export type Operation = (body: any, signal: AbortSignal) => unknown;

/**
 * Serve each operation behind the Host's authentication. The response is JSON lines, each a
 * `value` or a final `error`: one line for a result, and one per item for an async iterable.
 */
export function serve(ctx: Context, operations: Record<string, Operation>): void {
  for (const [name, operation] of Object.entries(operations)) {
    ctx.connection.fetch.register({
      path: `/api/dsh-aside-jupyter/${name}`,
      methods: ["POST"],
      requestBody: "buffered",
      fetch: async (request) =>
        new Response(ReadableStream.from(lines(operation, request)) as unknown as BodyInit, {
          // The Host's compression would hold back a stream of small lines.
          headers: { "content-type": "application/x-ndjson", "cache-control": "no-transform" },
        }),
    });
  }
}

async function* lines(operation: Operation, request: Request): AsyncGenerator<Uint8Array> {
  const line = (value: object) => Buffer.from(`${JSON.stringify(value)}\n`);
  try {
    const result = await operation(await request.json(), request.signal);
    const streamed = Symbol.asyncIterator in Object(result);
    for await (const value of streamed ? (result as AsyncIterable<unknown>) : [result]) {
      yield line({ value: value ?? null });
    }
  } catch (error) {
    const { code, message } = error as { code?: string; message: string };
    yield line({ error: { code: String(code ?? "plugin/failed"), message } });
  }
}
