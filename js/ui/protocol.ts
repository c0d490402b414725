/** What the kernel sends. dsh_aside_jupyter/widgets/shapes.py builds these shapes. */

export interface StoredImage {
  attachmentId: string;
  width?: number;
  height?: number;
}

export interface Upload {
  mediaType: string;
  data: string;
}

export interface ToolPart {
  kind: "tool";
  name: string;
  state: "running" | "done" | "failed" | "refused";
  gist: string;
  arguments: string;
  result: string;
  images: StoredImage[];
  diff: string[];
  /** Those that the agent has handed to the user. */
  files: string[];
}

export type Part =
  { kind: "text" | "reasoning"; text: string } | { kind: "image"; image: StoredImage } | ToolPart;

export interface Message {
  id: string;
  role: "user" | "assistant" | "notice";
  turn: number;
  state: "sending" | "queued" | "steering" | "streaming" | "done" | "stopped" | "failed";
  notice: "command" | "compaction" | "error" | "retry" | "stopped" | "truncated" | null;
  parts: Part[];
  hasContext: boolean;
  /** Its context had an image, which the model cannot see. */
  lacksImage: boolean;
  error?: string | null;
}

export interface Question {
  id: string;
  question: string;
  detail?: string;
  multiSelect?: boolean;
  options?: { label: string; description?: string }[];
}

export interface Interaction {
  id: string;
  tool: string;
  reason: string;
  arguments: string;
  diff: string[];
  questions: Question[];
  /** A waiting cell is asking through `input()`, and must be answered there. */
  isPrompting: boolean;
}

/** Positions count code points. With no `start` it is the whole message or cell. */
export interface Anchor {
  messageId?: string;
  cellId?: string;
  area?: "source" | "output";
  exact: string;
  prefix?: string;
  suffix?: string;
  start?: number;
  unique?: boolean;
}

export type Status = "connecting" | "offline" | "setup" | "idle" | "running" | "waiting" | "closed";

export interface PaneState {
  kind: "main" | "aside" | "side" | "btw";
  conversation: string;
  status: Status;
  exists: boolean;
  model: string | null;
  effort: string | null;
  usage: { input: number; cached: number; output: number };
  contextTokens: number;
  contextWindow: number;
  waiting: Message[];
  interactions: Interaction[];
  above: string | null;
  isExcerpt: boolean;
  hasOlder: boolean;
  title?: string;
  permission?: string;
  outage?: string;
  anchor?: Anchor;
}

export interface AsideEntry {
  id: string;
  title: string;
  updatedAt: number;
  anchor: Anchor;
}

export interface Model {
  key: string;
  name: string;
  provider: string;
  /** The provider's id, if it is a server that the user has added. */
  server: string | null;
  efforts: string[];
  defaultEffort: string | null;
}

export interface SurfaceState {
  panes: string[];
  drawer: string | null;
  chat: string;
  chatExists: boolean;
  chatStatus: Status;
  draftKey: string;
  canSwitch: boolean;
  asides: AsideEntry[];
  asidePrefix: string;
  models: Model[];
  keyFixes: ("restart" | "store")[];
  hasNotebook: boolean;
  context: boolean;
  saved: string | null;
}

/** Null while the kernel has the action and is still working on it. */
export type Outcome = { value?: unknown; error?: string } | null;

export type Operation =
  | ["surface", Partial<SurfaceState>]
  | ["pane", string, Partial<PaneState>]
  | ["order", string, string[]]
  | ["put", string, Message]
  | ["grow", pane: string, message: string, part: number, text: string]
  | ["ack", string, Outcome];

/** One with no `ops` only says which frame was the last. */
export type Frame =
  { n: number; reset?: boolean; ops?: Operation[] } | { gone: string; closed?: boolean };

export interface Action {
  type: string;
  id?: string;
  [argument: string]: unknown;
}

export const ROOT = "root";

export const textOf = (message: Message): string =>
  message.parts.flatMap((part) => (part.kind === "text" ? [part.text] : [])).join("\n\n");
