import type { ISessionContext } from "@jupyterlab/apputils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { Kernel, KernelMessage } from "@jupyterlab/services";
import { effect, signal } from "@preact/signals";
import { acknowledgeFrame, MESSAGE_TYPE, sendControl } from "../kernel/control";
import { announcesRestart, isRestarting, untilRestarted } from "../kernel/restarts";
import type { Frame } from "../ui/protocol";
import { nonce, Store } from "../ui/store";
import { type DocumentRequest, nearbyCells, serveDocument } from "./document";

export const SIDEBAR = "sidebar";
const STAMP = "dsh_aside";
const LATE_REPEAT_MS = 60_000;
// No statement, and no exception, so that it leaves no trace in the user's namespace.
const GREETING = `__import__("dsh_aside_jupyter.ipython.greeting", fromlist=["_"]).greet() if __import__("importlib.util").util.find_spec("dsh_aside_jupyter") else "missing"`;

type FromKernel = Partial<{
  to: string;
  frame: Frame;
  reveal: string;
  focus: boolean;
  hasSidebar: boolean;
  isWithheld: boolean;
}> &
  Partial<{ request: string; page: string }>;

/** One notebook's connection to our side of its kernel. */
export class Link {
  readonly state = signal<"noKernel" | "notPython" | "missing" | "greeting" | "ready">("greeting");
  /** Set once the sidebar is in use for this kernel. Until then we start nothing there. */
  readonly sidebar = signal<Store | undefined>(undefined);
  private readonly page = nonce();
  private readonly stores = new Map<string, Store>();
  private readonly serving = new Set<string>();
  private path: string;
  /** Changes with each kernel and each restart, so that a late answer is ignored. */
  private generation = {};

  constructor(
    readonly panel: NotebookPanel,
    private readonly reveal: (thread: string, focus: boolean) => void,
  ) {
    const { context, sessionContext: session } = panel;
    this.path = context.path;
    context.pathChanged.connect(() => this.introduce(), panel);
    session.kernelChanged.connect(() => this.restart(), panel);
    session.statusChanged.connect((_, status) => isRestarting(status) && this.restart(true), panel);
    session.connectionStatusChanged.connect(
      (_, status) => status === "connected" && this.catchUp(),
      panel,
    );
    session.iopubMessage.connect((_, message) => {
      if (String(message.header.msg_type) === MESSAGE_TYPE) {
        this.receive(message.content as FromKernel);
      } else if (announcesRestart(message) && this.state.peek() !== "greeting") {
        this.restart(true, message);
      }
    }, panel);
    const stopStamping = effect(() => this.stamp());
    panel.disposed.connect(() => {
      stopStamping();
      this.endStores();
    });
    Promise.all([context.ready, session.ready]).then(() => this.restart());
    // A notebook that is opened with no kernel never becomes ready.
    context.ready.then(() => {
      if (!this.kernel && session.kernelPreference.shouldStart === false) this.restart();
    });
  }

  store(surface: string): Store {
    let store = this.stores.get(surface);
    if (!store) {
      store = new Store((action) => {
        const nearby = action.type === "send" ? nearbyCells(this.panel) : undefined;
        this.send({ to: surface, action, nearby });
      });
      this.stores.set(surface, store);
      store.sync();
    }
    return store;
  }

  forget(surface: string): void {
    this.stores.get(surface)?.end();
    this.stores.delete(surface);
  }

  useSidebar(): Store {
    this.sidebar.value ??= this.store(SIDEBAR);
    return this.sidebar.value;
  }

  private get kernel(): Kernel.IKernelConnection | null | undefined {
    return (this.panel.sessionContext as ISessionContext | undefined)?.session?.kernel;
  }

  private get runsSeveralCells(): boolean {
    return (
      this.panel.content.widgets.filter((cell) =>
        cell.inputArea?.promptNode.textContent?.includes("*"),
      ).length > 1
    );
  }

  private get greetedKey(): string {
    return `dsh-aside-greeted:${this.kernel?.id}`;
  }

  private send(content: object): void {
    const { kernel } = this;
    if (kernel && this.state.peek() === "ready")
      sendControl(kernel, { ...content, page: this.page });
  }

  private async restart(
    isNewProcess = false,
    announcement?: KernelMessage.IMessage,
  ): Promise<void> {
    const { kernel } = this;
    const generation = {};
    this.generation = generation;
    this.state.value = kernel && kernel.status !== "dead" ? "greeting" : "noKernel";
    this.endStores();
    if (isNewProcess) sessionStorage.removeItem(this.greetedKey);
    if (!kernel || this.state.value === "noKernel") return;
    // After a reload, the greeting would wait for the running cell. The bridge is still there.
    // Where it is not, a control message would make a busy kernel look idle.
    if (sessionStorage.getItem(this.greetedKey)) sendControl(kernel, { ping: true });
    if (isNewProcess) await untilRestarted(kernel, announcement);
    while (this.generation === generation && !kernel.isDisposed) {
      const outcome = await greet(kernel).catch(() => "abandoned" as const);
      if (outcome === "abandoned" || this.generation !== generation) return;
      if (outcome === "aborted") continue;
      if (outcome === "ready") this.becomeReady();
      else this.state.value = outcome;
      return;
    }
  }

  private becomeReady(): void {
    if (this.state.peek() === "ready") return;
    sessionStorage.setItem(this.greetedKey, "1");
    // The kernel must know of the notebook before anything looks for its chat.
    const { kernel } = this;
    if (kernel) sendControl(kernel, { notebook: this.introduction(), page: this.page });
    this.state.value = "ready";
  }

  private introduce(): void {
    if (this.state.peek() === "ready") this.send({ notebook: this.introduction() });
  }

  private introduction(): object {
    const was = this.path;
    this.path = this.panel.context.path;
    const { chat, context } = this.panel.model?.getMetadata(STAMP) ?? {};
    const stamp = typeof chat === "string" ? chat : null;
    const isShared = Boolean(this.panel.context.model.collaborative);
    return { was, path: this.path, stamp, isWithheld: context === false, isShared };
  }

  /** Frames are lost while the socket is down. */
  private catchUp(): void {
    for (const store of this.stores.values()) if (store.life.peek() === "live") store.sync();
  }

  private async receive(message: FromKernel): Promise<void> {
    const { to, frame, reveal, focus, hasSidebar, isWithheld, request, page } = message;
    this.becomeReady();
    if (frame && this.kernel) acknowledgeFrame(this.kernel);
    if (to && frame) this.stores.get(to)?.receive(frame);
    if (hasSidebar) this.useSidebar();
    if (isWithheld !== undefined) this.note("context", isWithheld ? false : undefined);
    if (reveal) this.reveal(reveal, Boolean(focus) && !this.runsSeveralCells);
    if (request && page === this.page) await this.serve(request, message as DocumentRequest);
  }

  /** The kernel repeats a request until it has the reply. */
  private async serve(id: string, request: DocumentRequest): Promise<void> {
    if (this.serving.has(id)) return this.send({ reply: id, isWorking: true });
    this.serving.add(id);
    const reply = await serveDocument(this.panel, request).then(
      (value) => ({ value }),
      (error) => ({ error: String(error.message) }),
    );
    this.send({ reply: id, ...reply });
    setTimeout(() => this.serving.delete(id), LATE_REPEAT_MS);
  }

  /** Name the chat in the notebook's metadata, so that it follows a file that is moved while closed. */
  private stamp(): void {
    const { model } = this.panel;
    const { chat, chatExists, chatStatus } = this.sidebar.value?.surface.value ?? {};
    if (!model || !chat || chatStatus === "connecting" || chatStatus === "offline") return;
    const stamped = model.getMetadata(STAMP)?.chat;
    if (stamped !== chat && (chatExists || stamped)) this.note("chat", chat);
  }

  /** Set or, with no `value`, remove one entry of our part of the notebook's metadata. */
  private note(name: string, value?: string | boolean): void {
    const { model } = this.panel;
    const { [name]: before, ...others } = model?.getMetadata(STAMP) ?? {};
    if (before === value) return;
    const entries = value === undefined ? others : { ...others, [name]: value };
    if (Object.keys(entries).length > 0) model?.setMetadata(STAMP, entries);
    else model?.deleteMetadata(STAMP);
  }

  private endStores(): void {
    const stores = [...this.stores.values()];
    this.stores.clear();
    this.sidebar.value = undefined;
    for (const store of stores) store.end();
  }
}

async function greet(kernel: Kernel.IKernelConnection) {
  const { implementation } = await kernel.info;
  if (implementation !== "ipython") return "notPython";
  const { content } = await kernel.requestExecute({
    code: "",
    user_expressions: { state: GREETING },
    silent: true,
    store_history: false,
    stop_on_error: false,
  }).done;
  // A cell that fails aborts the requests that are queued behind it.
  if (content.status !== "ok") return content.status === "error" ? "missing" : "aborted";
  return JSON.stringify(content.user_expressions.state).includes("'ready'") ? "ready" : "missing";
}
