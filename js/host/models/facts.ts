import type { Dsh, Route } from "../dsh";
import { ADAPTER_RESERVE, type ModelFacts, SERVER_PREFIX } from "../protocol.generated";
import type { Records } from "../records";

/** A part of the Chat Completions format that some servers refuse. */
export type Feature = "tools" | "system" | "images" | "max_tokens" | "stream_options";

/** What a model has shown of itself. It is not stored, since a server can be set up anew. */
export interface Quirks {
  refuses: Set<Feature>;
  /** Its template opens the `<think>` tag, so a reply has only the closing one. */
  startsThinking: boolean;
}

export interface Model extends ModelFacts {
  route: Route;
  isServer: boolean;
  /** How much of the window a request leaves for the answer. */
  answerTokens: number;
  /** A query string that goes with each request. */
  query: string;
  quirks: Quirks;
}

/** models/records.py defines it. */
interface ProviderRecord {
  query: string;
  models: Record<string, { window: number; hasTools: boolean }>;
}

/** Below this, the smallest set of tools would leave no room for a conversation. */
const LEAST_WINDOW_FOR_TOOLS = 4000;
const USUAL_ANSWER_TOKENS = 32_000;

/** What DSH knows of each model, corrected by what Python has recorded and by what we have seen. */
export class Models {
  private readonly quirks = new Map<string, Quirks>();

  constructor(
    private readonly dsh: Dsh,
    private readonly records: Records,
  ) {}

  async describe({ provider, model }: Route): Promise<Model> {
    const { llm } = this.dsh.ctx;
    const info = await llm.resolveModelInfo(provider, model);
    const record = this.records.read(["providers"], provider) as ProviderRecord | null;
    const recorded = record?.models[model];
    const isServer = provider.startsWith(SERVER_PREFIX);
    const declared = info.context?.contextWindow ?? Number.MAX_SAFE_INTEGER;
    const window = recorded?.window ?? declared - (isServer ? ADAPTER_RESERVE : 0);
    const key = `${provider}/${model}`;
    const quirks = this.quirks.get(key) ?? { refuses: new Set(), startsThinking: false };
    this.quirks.set(key, quirks);
    return {
      route: { provider, model },
      providerName: llm.listProviders().find(({ id }) => id === provider)?.name ?? provider,
      window,
      seesImages:
        (info.inputModalities?.includes("image") ?? true) && !quirks.refuses.has("images"),
      hasTools:
        recorded?.hasTools !== false &&
        !quirks.refuses.has("tools") &&
        window >= LEAST_WINDOW_FOR_TOOLS,
      isServer,
      answerTokens: Math.min(info.defaultMaxTokens ?? USUAL_ANSWER_TOKENS, Math.floor(window / 4)),
      query: record?.query ?? "",
      quirks,
    };
  }

  /** The user has set a provider up anew, perhaps after changing what it supports. */
  forgetQuirks(provider: string): void {
    for (const key of this.quirks.keys())
      if (key.startsWith(`${provider}/`)) this.quirks.delete(key);
  }
}

export const isSameModel = (a: Route, b: Route) => a.provider === b.provider && a.model === b.model;

/** The most tokens that a request may hold. */
export const requestLimit = ({ window, answerTokens }: Model) => window - answerTokens;
