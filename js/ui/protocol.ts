/** What the kernel sends, and the little that only the browser needs to know of it. */

import type { Message } from "./protocol.generated";

export * from "./protocol.generated";

export interface Upload {
  mediaType: string;
  data: string;
}

export interface Action {
  type: string;
  id?: string;
  [argument: string]: unknown;
}

export const textOf = (message: Message): string =>
  message.parts.flatMap((part) => (part.kind === "text" ? [part.text] : [])).join("\n\n");
