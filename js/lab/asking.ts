import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import { computed, effect } from "@preact/signals";
import { interruptDraft, readDraft } from "../ui/drafts";
import { ROOT } from "../ui/protocol";
import type { Store } from "../ui/store";
import { t } from "../ui/strings";
import { type Ask, explain, failureOf } from "./cell-buttons";
import { selectedIn } from "./cell-text";
import { isQuestion } from "./document";
import type { Link } from "./link";
import type { Sidebar } from "./sidebar";

const notify = (text: string) => Notification.info(text, { autoClose: 5000 });

/** Whatever starts in the notebook and goes on in the sidebar. */
export class Asking {
  constructor(
    private readonly shell: JupyterFrontEnd.IShell,
    private readonly sidebar: Sidebar,
  ) {}

  toggle(): void {
    if (this.sidebar.isVisible) {
      (this.shell as { collapseRight?(): void }).collapseRight?.();
      this.shell.currentWidget?.activate();
    } else {
      this.show(this.sidebar.link.value);
    }
  }

  /** Bring up the main chat or, with `thread`, that side thread. */
  show(link: Link | undefined, thread?: string, { focus = true } = {}): void {
    this.inSidebar(link, (store) => {
      store.tab.value = thread ?? null;
      if (focus) store.focus.value = thread ?? ROOT;
    });
  }

  /** For as long as the chat waits for an answer, and the sidebar does not show it, say so. */
  announceWaiting(link: Link): void {
    const isWaiting = computed(() => link.sidebar.value?.surface.value?.chatStatus === "waiting");
    const stop = effect(() => {
      const isShown = this.sidebar.isShown.value && this.sidebar.link.value === link;
      if (!isWaiting.value || isShown) return undefined;
      const callback = () => {
        this.shell.activateById(link.panel.id);
        this.show(link);
      };
      const id = Notification.warning(t("waitsIn", link.panel.title.label), {
        autoClose: false,
        actions: [{ label: t("show"), callback }],
      });
      return () => Notification.dismiss(id);
    });
    link.panel.disposed.connect(stop);
  }

  askOf(link: Link): Ask {
    return (anchor, { images, question } = {}) =>
      this.inSidebar(link, async (store) => {
        const { id, opened } = store.openDraft(anchor, images);
        await opened;
        if (question) await store.ask(id, question);
      });
  }

  openAside(link: Link, aside: string): void {
    this.inSidebar(link, (store) => store.openAside(aside));
  }

  btw(): void {
    this.inSidebar(this.sidebar.link.value, async (store) => {
      const key = store.surface.value?.draftKey ?? "";
      if (!readDraft(key).startsWith("/btw")) interruptDraft(key, "/btw ");
      store.showTab(null);
      if (store.drawer.value) await store.closeDrawer();
    });
  }

  aboutSelection(): void {
    const link = this.sidebar.link.value;
    const anchor = link && selectedIn(link.panel);
    if (anchor) this.askOf(link)(anchor);
    else notify(t("noSelection"));
  }

  explainLastError(): void {
    const link = this.sidebar.link.value;
    const count = (cell: Cell) => (cell.model as ICodeCellModel).executionCount ?? 0;
    const latest = link?.panel.content.widgets
      .filter((cell) => failureOf(cell) && !isQuestion(cell))
      .sort((a, b) => count(b) - count(a))[0];
    const failure = latest && failureOf(latest);
    if (link && latest && failure) explain(latest, failure, this.askOf(link));
    else notify(t("noError"));
  }

  /** If the kernel cannot serve us, the sidebar says why, and nothing else happens. */
  private inSidebar(link: Link | undefined, act: (store: Store) => unknown): void {
    this.shell.activateById(this.sidebar.id);
    if (link?.state.value !== "ready") return;
    const store = link.useSidebar();
    new Promise<void>((resolve) => {
      const stop = effect(() => {
        if (store.life.value !== "waiting") queueMicrotask(() => resolve(stop()));
      });
    })
      .then(() => store.life.value === "live" && act(store))
      .catch((error) => notify(error.message || t("notConnected")));
  }
}
