/**
 * Everything that the plugin takes from DSH. Much of it is internal to a pre-release, so it is
 * declared here alone: after an upgrade of DSH, this is the file to check against its source.
 */

import type { Approval, Declaration, Json, Route, Sandbox } from "./protocol.generated";

export type { Json, Route };
export type Dispose = () => void;

export interface Message {
  role: string;
  content: Json[];
  source: {
    kind: string;
    rpcId?: string;
    senderSessionId?: string;
    provider?: string;
    model?: string;
  };
}

export type SessionEvent = {
  type: string;
  seq: number;
  time: number;
  data: Json;
  surfaceOp?: unknown;
};

export interface Header {
  id: string;
  createdAt: number;
  cwd?: string;
  parentSession?: string;
  origin?: string;
}

export interface Session {
  id: string;
  seq: number;
  header: Header;
  eventAt(seq: number): SessionEvent | undefined;
  /** The events that the model sees, in the order in which it sees them. */
  surface: { nodes: number[] };
  deriveEventMessage(event: SessionEvent): Message | null;
  requestHeader(): { config: Route; tools?: Declaration[] } | undefined;
  deriveMessages(): Message[];
  toolHistory(): unknown;
}

export interface Agent {
  id: string;
  ctx: Context;
  session: Session;
  options: Route;
  status: "idle" | "running";
  inbox: { hasPending: boolean; clear(): void };
  wakeDriver(): void;
  cancel(cause: { kind: "parent" }): void;
  /** These two wake an idle agent, and `inject` does not. */
  followup(message: Message): void;
  steer(message: Message): void;
  inject(message: Message): void;
}

export interface Observation extends Disposable {
  header: Header;
  events: SessionEvent[];
  inheritedEventCount: number;
  projections: { values: { agentPreset?: string; workingDirectory?: string } };
}

export interface Execution {
  name: string;
  callId: string;
  arguments: Json;
  agent?: Agent;
  /** Set if a program made the call, and not the model. */
  parent?: unknown;
  signal: AbortSignal;
}

export interface ToolResult {
  content: Json[];
  isError: boolean;
  value?: Json;
  error?: { info?: Json };
}

export interface Failure {
  message: string;
  code: string;
  status?: number;
  providerRetryAfterMs?: number;
}

export interface ModelRequest extends Route {
  messages: Message[];
  tools?: Declaration[];
  toolHistory?: unknown;
  maxTokens?: number;
  sessionId?: string;
  purpose?: "compaction" | "session-title";
  signal?: AbortSignal;
}

export type Chunk =
  | { type: "block-start"; index: number; blockType: string }
  | { type: "text-delta" | "reasoning-delta"; index: number; text: string }
  | { type: "tool-call-delta"; index: number; id: string; name?: string }
  | { type: "block-end"; index: number; block: Json }
  | { type: "usage"; usage: Json }
  | {
      type: "finish";
      reason: { kind: string; failure?: Failure };
      replayState?: { blocks?: Json[] };
    };

export interface Assembly {
  sections: { name: string; text: string }[];
  tools: Declaration[];
  variables: Partial<Route>;
}

interface Credential {
  kind: string;
  key?: string;
  env?: Record<string, string>;
}

type Review = { kind: "accept"; content?: Json[] } | { kind: "block"; feedback: Json[] };
export type Gate = { kind: "allow" } | { kind: "ask" | "deny"; reason: string; info?: Json };
export type StepDecision = { kind: "reject" } | { kind: "enter"; messages: Message[] };

interface Events {
  "agent/created": (payload: { agent: Agent }) => void;
  "agent/status": (payload: { agent: Agent; status: Agent["status"] }) => void;
  "agent/pre-step": (
    payload: { agent: Agent; signal: AbortSignal },
    next: () => Promise<StepDecision>,
  ) => Promise<StepDecision>;
  "session/event": (session: Session, event: SessionEvent) => void;
  "system-prompt/assemble": (
    assembly: Assembly,
    context: { agent?: Agent },
    next: () => Promise<Assembly>,
  ) => Promise<Assembly>;
  "llm/stream": (request: ModelRequest, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>;
  "tools/post-execute": (
    call: Execution,
    result: ToolResult,
    next: () => Promise<Review>,
  ) => Promise<Review>;
  "tools/result": (call: Execution, result: ToolResult) => void;
  "tools/pre-execute": (call: Execution, next: () => Promise<Gate>) => Promise<Gate>;
  "tools/execute": (call: Execution, next: () => Promise<ToolResult>) => Promise<ToolResult>;
}

type Setup = (ctx: Context, agent: Agent) => Promise<void> | void;

export interface Context {
  on<Name extends keyof Events>(
    name: Name,
    listener: Events[Name],
    options?: { prepend: true },
  ): Dispose;
  effect(setup: () => Dispose): Dispose;
  get(name: "loader"): { import(specifier: string): Promise<unknown> };
  get(name: "appExit"): (code: number) => void;
  get(name: "spillStore"): { root?: string } | undefined;
  logger: { warn(message: string): void };
  agents: {
    get(id: string): Agent | undefined;
    list(): Agent[];
    create(options: Json & { setup: Setup }): Promise<{ agent: Agent }>;
  };
  agentPresets: {
    mount(ctx: Context, id?: string): Promise<unknown>;
    register(preset: { id: string; name: string; plugins: Json[] }): Promise<Dispose>;
    composedPreset(ctx: Context): string | undefined;
    serviceFor(
      agent: Agent,
      name: "compaction",
    ):
      | {
          compactRegion(
            first: number,
            last: number,
            agent: Agent,
            signal: AbortSignal,
          ): Promise<unknown>;
        }
      | undefined;
    serviceFor(
      agent: Agent,
      name: "terminals",
    ):
      | {
          list(owner: Agent): { sessionId: string }[];
          kill(owner: Agent, id: string): Promise<unknown>;
        }
      | undefined;
  };
  attachments: {
    admitPromptContent(content: Json[]): Promise<Json[]>;
    readImage(image: Json): Promise<{ data: Uint8Array }>;
  };
  connection: {
    fetch: {
      register(route: {
        path: string;
        methods: string[];
        requestBody: "buffered";
        fetch(request: Request): Promise<Response>;
      }): Dispose;
    };
  };
  credentials: {
    resolve(name: string): Promise<{ value: string } | undefined>;
    readRecord(key: string): Promise<Credential | undefined>;
    modifyRecord(
      key: string,
      change: (stored?: Credential) => Promise<Credential>,
    ): Promise<unknown>;
    deleteRecord(key: string): Promise<void>;
  };
  emit(name: "fs/observed", target: object, seen: Json, by: Execution): void;
  fs: {
    resolve(path: string, options: { cwd: string }): Promise<object>;
    stat(target: object): Promise<{ version: string } | undefined>;
  };
  jobs: {
    list(caller: string): { id: string; owner?: string; status: string }[];
    kill(id: string, caller: string, reason: string): unknown;
    wait(id: string, milliseconds: number, caller: string): Promise<unknown>;
  };
  llm: {
    listProviders(): { id: string; name: string }[];
    resolveCallConfig(route: Route): Promise<Route>;
    resolveModelInfo(
      provider: string,
      model: string,
    ): Promise<{
      context?: { contextWindow: number };
      inputModalities?: string[];
      defaultMaxTokens?: number;
      reasoning?: { efforts: { id: string }[] };
    }>;
    stream(request: ModelRequest): AsyncIterable<Chunk>;
  };
  sandbox: { confine(argv: string[], policy: Sandbox): Promise<unknown> };
  sandboxPolicy: { resolve(request?: { session?: Session }): Sandbox };
  sessionController: {
    prompt(request: Json, signal: AbortSignal): Promise<unknown>;
    agents: {
      resolveAgent(id: string): Promise<{ agent: Agent } | { error: Error }>;
      composeAgent(preset?: string): Promise<{ agentPreset?: string; setup: Setup }>;
      selectionFor(agent: Agent): { current: Route };
      selectForNextRequest(agent: Agent, route: Route): void;
    };
  };
  sessionPersistence: {
    resolveCurrentLog(id: string): Promise<string | undefined>;
    acquireLease(id: string, cwd: undefined, folder: string): Promise<{ release(): Promise<void> }>;
  };
  sessionProjectionCache: { write(session: Session): Promise<void> };
  sessionQuery: {
    observeSession(id: string, options?: { projectionMode: "none" }): Promise<Observation>;
    listSessions(): Promise<{ header: Header }[]>;
  };
  sessions: {
    prepare(id: string, options: Json): Session;
    enter(session: Session): Dispose;
    flush(session: Session): Promise<unknown>;
  };
  systemPrompt: {
    section(section: Json): Dispose;
    context(note: Json): Dispose;
    getSectionOrder(name: string): number;
  };
  tools: {
    guard(guard: (call: Execution) => string | undefined): Dispose;
    get(name: string, scope: object): object | undefined;
    register(definition: Json): Dispose;
    schemas(scope: object): Declaration[];
    execute(call: Execution): Promise<ToolResult>;
  };
  userQuestions: {
    /** DSH passes a field that it does not know, such as `approval`, on to its clients. */
    ask(request: {
      agent: Agent;
      questions: Json[];
      approval: Approval;
      signal: AbortSignal;
    }): Promise<{ answers: { selected: string[]; custom?: string }[] }>;
  };
  workingDirectory: {
    get(session: Session): string;
    set(agent: Agent, path: string): Promise<unknown>;
  };
  workspaceRegistry: {
    archivedSessionIds: string[];
    archiveSession(id: string): Promise<void>;
    unarchiveSession(id: string): Promise<void>;
  };
}

export const services = [
  "agents",
  "agentPresets",
  "attachments",
  "connection",
  "credentials",
  "fs",
  "jobs",
  "llm",
  "sandbox",
  "sandboxPolicy",
  "sessionController",
  "sessionPersistence",
  "sessionProjectionCache",
  "sessionQuery",
  "sessions",
  "systemPrompt",
  "tools",
  "userQuestions",
  "workingDirectory",
  "workspaceRegistry",
];

export interface Assembler {
  push(chunk: Chunk): void;
  message(source: Json): Message;
  usage?: Json;
  replayState?: unknown;
  finish: { kind: string };
}

interface Library {
  BlockAssembler: new () => Assembler;
  HarnessError: new (message: string, code: string) => Error;
  createSystemMessage(text: string): Message;
  createUserMessage(input: { content: Json[]; source: Json }): Message;
  appendPluginRecord(session: Session, type: string, data: object): void;
  toolPairingBalancedBefore(session: Session, seq: number): boolean;
  buildForkSeed(events: SessionEvent[], boundary: number): SessionEvent[];
  canonicalClientTimeZone(zone: string): string | undefined;
  createScope(ctx: Context, key: object): { ctx: Context; dispose(): Promise<void> };
  dshHomePath(...parts: string[]): string;
  getDshRuntimeVersion(): string;
  sessionDir(spillRoot: string, sessionId: string): string;
  writeFileAtomic(path: string, content: string, options: Json): Promise<void>;
  PERSONA_PREFIX_SECTION: string;
}

export interface Dsh extends Library {
  ctx: Context;
}

const packages = [
  "dsh-app-boot",
  "dsh-atomic-write",
  "dsh-compaction",
  "dsh-home-paths",
  "dsh-llm",
  "dsh-persona",
  "dsh-scope",
  "dsh-session",
  "dsh-session/fork",
  "dsh-spill-local",
  "dsh-util-time",
];

/** DSH's packages are inside its executable, where only its own loader can find them. */
export async function load(ctx: Context): Promise<Dsh> {
  const loader = ctx.get("loader");
  const modules = await Promise.all(packages.map((name) => loader.import(`@deepseek-ai/${name}`)));
  return Object.assign({}, ...modules, { ctx });
}

/** The session's live agent, resumed from disk if it is cold. */
export async function liveAgent({ ctx }: Dsh, sessionId: string): Promise<Agent> {
  const found = await ctx.sessionController.agents.resolveAgent(sessionId);
  if ("error" in found) throw found.error;
  return found.agent;
}
