import { batch, computed, type Signal, signal } from "@preact/signals";
import type {
  Action,
  Anchor,
  AsideEntry,
  Frame,
  Message,
  Operation,
  PaneState,
  SurfaceState,
  Upload,
} from "./protocol";

const RESEND_MS = 3000;

export const nonce = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) =>
    n.toString(16).padStart(2, "0"),
  ).join("");

const DRAFT_PANE: PaneState = {
  kind: "aside",
  conversation: "",
  status: "idle",
  exists: false,
  model: null,
  effort: null,
  usage: { input: 0, cached: 0, output: 0 },
  contextTokens: 0,
  contextWindow: 0,
  waiting: [],
  interactions: [],
  above: null,
  isExcerpt: false,
  hasOlder: false,
  withholdsNotebook: false,
};

export class Pane {
  readonly state = signal(DRAFT_PANE);
  /** How many messages this page has sent here. */
  readonly sent = signal(0);
  readonly order = signal<string[]>([]);
  /** A signal each, so that a token redraws one message and not the list. */
  readonly messages = new Map<string, Signal<Message>>();

  constructor(readonly id: string) {}
}

interface Unanswered {
  action: Action;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

/** The page's copy of one surface. The kernel decides everything; this applies its frames. */
export class Store {
  readonly life = signal<"waiting" | "live" | "gone" | "closed">("waiting");
  readonly whyGone = signal("");
  readonly surface = signal<SurfaceState | undefined>(undefined);
  /** The ids of actions that the kernel has not yet said it has. */
  readonly unheard = signal<string[]>([]);
  /** The side thread whose tab is in front. */
  readonly tab = signal<string | null>(null);
  /** The pane whose composer is to take the focus, once it is drawn. */
  readonly focus = signal<string | null>(null);
  /** Set, each time anew, when the user asks to be shown an aside's passage. */
  readonly revealed = signal<{ aside: string } | null>(null);
  readonly drawer = computed(() => {
    const local = this.localDrawer.value;
    return local ? local.id : (this.surface.value?.drawer ?? null);
  });

  /** What the user has just done to the drawer, shown without waiting for the kernel. */
  private readonly localDrawer = signal<{ id: string | null } | null>(null);
  /** Likewise for the Notebook box. */
  private readonly localBox = signal<{ pane: string; context: boolean } | null>(null);
  private readonly panes = new Map<string, Pane>();
  private readonly unanswered = new Map<string, Unanswered>();
  private frame: number | undefined;
  private syncing: ReturnType<typeof setTimeout> | undefined;

  /** `isLossy` is false where a message waits in the kernel's queue and so is never lost. */
  constructor(
    private readonly send: (action: Action) => void,
    private readonly isLossy = true,
  ) {}

  pane(id: string): Pane {
    const pane = this.panes.get(id) ?? new Pane(id);
    this.panes.set(id, pane);
    return pane;
  }

  /** The asides to highlight: those on the rail, and an open draft, which has no title. */
  asidesWithDraft(): AsideEntry[] {
    const listed = this.surface.value?.asides ?? [];
    const open = this.drawer.value;
    if (!open || listed.some(({ id }) => id === open)) return listed;
    const { anchor } = this.pane(open).state.value;
    return anchor ? [...listed, { id: open, title: "", updatedAt: 0, anchor }] : listed;
  }

  /** Bring a side thread to the front or, with null, the chat, and focus its composer. */
  showTab(thread: string | null): void {
    this.tab.value = thread;
    this.focus.value = thread ?? "root";
  }

  /** Ask for the whole state: at the start, and after a frame was lost. */
  sync(): void {
    clearTimeout(this.syncing);
    this.frame = undefined;
    if (this.isLossy) this.syncing = setTimeout(() => this.sync(), RESEND_MS);
    this.send({ type: "sync" });
  }

  receive(frame: Frame): void {
    if ("gone" in frame) {
      this.end(frame.gone, frame.closed);
    } else if (frame.ops && (frame.reset || frame.n - 1 === this.frame)) {
      const wasLost = this.frame === undefined;
      clearTimeout(this.syncing);
      this.frame = frame.n;
      batch(() => {
        for (const operation of frame.ops ?? []) this.apply(operation);
        this.life.value = "live";
      });
      if (wasLost) for (const { action } of this.unanswered.values()) this.send(action);
    } else if (this.frame !== undefined && frame.n > this.frame) {
      this.sync();
    }
  }

  /** The kernel has restarted or died, or no longer has this surface. */
  end(reason = "", isClosed = false): void {
    clearTimeout(this.syncing);
    this.frame = undefined;
    batch(() => {
      if (this.life.value !== "closed") this.life.value = isClosed ? "closed" : "gone";
      this.whyGone.value = reason;
      this.unheard.value = [];
    });
    for (const each of this.unanswered.values()) {
      if (isClosed) each.resolve(undefined);
      else each.reject(new Error(reason));
    }
    this.unanswered.clear();
  }

  /** The kernel does an action once, however often it is sent. */
  act<Result = void>(type: string, args: object = {}): Promise<Result> {
    const id = nonce();
    const action = { ...args, type, id };
    return new Promise((resolve, reject) => {
      this.unanswered.set(id, { action, resolve, reject } as Unanswered);
      this.unheard.value = [...this.unheard.value, id];
      const attempt = () => {
        if (!this.unheard.peek().includes(id)) return;
        this.send(action);
        if (this.isLossy) setTimeout(attempt, RESEND_MS);
      };
      attempt();
    });
  }

  /** What the Notebook box of this pane shows. */
  seesNotebook(pane: string): boolean {
    const { allowsContext = false, isWithheld } = this.surface.value ?? {};
    const local = this.localBox.value;
    const isOwn = this.pane(pane).state.value.withholdsNotebook && local?.pane !== pane;
    return allowsContext && !isOwn && (local ? local.context : !isWithheld);
  }

  async chooseContext(pane: string, context: boolean): Promise<void> {
    const local = { pane, context };
    this.localBox.value = local;
    try {
      await this.act("choose_context", local);
    } finally {
      if (this.localBox.value === local) this.localBox.value = null;
    }
  }

  /** It says what the box shows, in case the kernel has not yet heard that it was cleared. */
  ask<Result = void>(pane: string, text: string, images: Upload[] = []): Promise<Result> {
    const context = this.seesNotebook(pane);
    return this.act("send", { pane, text, request: nonce(), images, context });
  }

  /** Returns the draft's id at once, and a promise that the kernel has it. */
  openDraft(anchor: Anchor, images: Upload[] = []): { id: string; opened: Promise<void> } {
    const chosen = nonce();
    const id = `${this.surface.value?.asidePrefix}${chosen}`;
    const { model, effort } = this.pane("root").state.value;
    this.pane(id).state.value = { ...DRAFT_PANE, conversation: id, anchor, model, effort };
    return { id, opened: this.moveDrawer(id, "open_draft", { nonce: chosen, anchor, images }) };
  }

  async openAside(id: string, { reveal = false } = {}): Promise<void> {
    await this.moveDrawer(id, "open_aside", { aside: id });
    if (reveal) this.revealed.value = { aside: id };
  }

  closeDrawer(): Promise<void> {
    return this.moveDrawer(null, "close", { pane: this.drawer.value });
  }

  private async moveDrawer(id: string | null, action: string, args: object): Promise<void> {
    const local = { id };
    batch(() => {
      this.localDrawer.value = local;
      this.focus.value = id ?? "root";
      this.tab.value = null;
    });
    try {
      await this.act(action, args);
    } finally {
      if (this.localDrawer.value === local) this.localDrawer.value = null;
    }
  }

  private apply(operation: Operation): void {
    switch (operation[0]) {
      case "surface": {
        const surface = { ...this.surface.value, ...operation[1] } as SurfaceState;
        for (const id of this.panes.keys()) {
          if (!surface.panes.includes(id) && id !== this.localDrawer.value?.id)
            this.panes.delete(id);
        }
        this.surface.value = surface;
        break;
      }
      case "pane": {
        const { state } = this.pane(operation[1]);
        state.value = { ...state.value, ...operation[2] };
        break;
      }
      case "order": {
        const { order, messages } = this.pane(operation[1]);
        const shown = new Set(operation[2]);
        for (const id of messages.keys()) if (!shown.has(id)) messages.delete(id);
        order.value = operation[2];
        break;
      }
      case "put": {
        const [, pane, message] = operation;
        const { messages } = this.pane(pane);
        const existing = messages.get(message.id);
        if (existing) existing.value = message;
        else messages.set(message.id, signal(message));
        break;
      }
      case "grow": {
        const [, pane, id, index, text] = operation;
        const message = this.pane(pane).messages.get(id);
        if (!message) break;
        const parts = message.value.parts.map((part, at) =>
          at === index && "text" in part ? { ...part, text: part.text + text } : part,
        );
        message.value = { ...message.value, parts };
        break;
      }
      case "ack": {
        const [, id, outcome] = operation;
        const waiting = this.unanswered.get(id);
        if (!waiting) break;
        this.unheard.value = this.unheard.value.filter((each) => each !== id);
        if (!outcome) break;
        this.unanswered.delete(id);
        if (outcome.error) waiting.reject(new Error(outcome.error));
        else waiting.resolve(outcome.value);
      }
    }
  }
}
