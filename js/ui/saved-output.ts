/** After a reload, the kernel's own updates no longer find an output, so the page makes them. */

import type { Store } from "./store";

export const OUR_OUTPUT = "application/vnd.dsh-aside+json";

/** The Markdown that the notebook is to keep of this surface. It is empty once that is closed. */
export const savedOf = (store: Store): string | undefined =>
  store.life.value === "closed" ? "" : (store.surface.value?.saved ?? undefined);

/** An output's `data` with that Markdown in it, or nothing if it is up to date. */
export function withSaved<Data extends Record<string, unknown>>(data: Data, saved: string) {
  if (saved === data["text/markdown"]) return undefined;
  return saved ? { ...data, "text/markdown": saved, "text/plain": saved } : { "text/plain": "" };
}
