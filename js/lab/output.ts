import type { ICodeCellModel } from "@jupyterlab/cells";
import { type IRenderMime, MimeModel } from "@jupyterlab/rendermime";
import { PanelLayout, Widget } from "@lumino/widgets";
import { computed, effect, signal } from "@preact/signals";
import { ROOT } from "../ui/protocol";
import { OUR_OUTPUT, savedOf, withSaved } from "../ui/saved-output";
import type { Store } from "../ui/store";
import { t } from "../ui/strings";
import { frontEndOf } from "./front-end";
import { type Link, SIDEBAR } from "./link";

/** With a `pane`, the output only stands for a side thread that is in the sidebar. */
interface Reference {
  surface: string;
  pane?: string;
}

const referenceIn = (data: IRenderMime.IMimeModel["data"]) =>
  data[OUR_OUTPUT] as Reference | undefined;

/**
 * Shows one of our outputs: the live surface while its kernel has it, and otherwise its saved
 * Markdown. It needs no widget model, so there is never one that is "not found".
 */
export class Output extends Widget implements IRenderMime.IRenderer {
  private readonly model = signal<IRenderMime.IMimeModel | undefined>(undefined);
  private readonly markdown = signal("");
  private readonly reference = signal("");
  private readonly stopEffects: (() => void)[];

  constructor(
    private readonly link: Link,
    private readonly showSidebar: (thread?: string) => void,
  ) {
    super();
    this.layout = new PanelLayout();
    this.addClass("dsh-output");
    const store = computed(() => this.findStore());
    const shows = computed(() => {
      const life = store.value?.life.value ?? "gone";
      const { pane } = this.referred;
      const isListed = !pane || store.value?.surface.value?.panes.includes(pane);
      return life === "live" && !isListed ? "closed" : life;
    });
    this.stopEffects = [
      effect(() => this.draw(shows.value, store.value)),
      effect(() => this.keepSaved(store.value)),
    ];
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model.value = model;
    this.markdown.value = String(model.data["text/markdown"] ?? "");
    this.reference.value = JSON.stringify(referenceIn(model.data));
  }

  override dispose(): void {
    if (this.isDisposed) return;
    for (const stop of this.stopEffects) stop();
    const { link, referred } = this;
    // Later, since moving a cell also disposes of its output, and makes another.
    setTimeout(() => closeIfCleared(link, referred));
    super.dispose();
  }

  private get referred(): Reference {
    return { surface: "", ...JSON.parse(this.reference.value || "{}") };
  }

  private findStore(): Store | undefined {
    const { surface } = this.referred;
    if (!surface || this.link.state.value !== "ready") return undefined;
    // A saved output must not be what starts the sidebar.
    return surface === SIDEBAR ? this.link.sidebar.value : this.link.store(surface);
  }

  private draw(life: Store["life"]["value"], store?: Store): (() => void) | undefined {
    if (life === "waiting" || life === "closed" || !this.reference.value) return undefined;
    const child = life === "live" && store ? this.live(store) : this.saved();
    (this.layout as PanelLayout).addWidget(child);
    return () => child.dispose();
  }

  private live(store: Store): Widget {
    const { panel } = this.link;
    const { pane, surface } = this.referred;
    const view = new Widget();
    if (surface === SIDEBAR) {
      const properties = {
        className: "dsh-outside dsh-cell-button",
        textContent: t("sideInSidebar"),
      };
      view.node.append(Object.assign(document.createElement("button"), properties));
      view.node.onclick = () => this.showSidebar(pane);
      return view;
    }
    const here = () => panel.content.widgets.find((cell) => cell.node.contains(this.node));
    const showChat = () => panel.node.querySelector(".dsh-whole") ?? this.showSidebar();
    view.disposed.connect(() => {
      // Only once the user has closed it. In a cell, keys meant for us would be commands.
      const wasClosedHere = store.life.peek() === "closed" && view.node.matches(":focus-within");
      if (wasClosedHere) here()?.node.focus({ preventScroll: true });
    });
    import("../ui/mount").then(({ mount }) => {
      if (view.isDisposed) return;
      view.disposed.connect(
        mount(view.node, store, { frontEnd: frontEndOf(panel, here, showChat) }),
      );
    });
    return view;
  }

  private saved(): Widget {
    const renderer = this.link.panel.content.rendermime.createRenderer("text/markdown");
    const data = { "text/markdown": `${this.markdown.value}\n\n*${t("notConnected")}*` };
    renderer.renderModel(new MimeModel({ data, trusted: false }));
    return renderer;
  }

  private keepSaved(store?: Store): void {
    const model = this.model.peek();
    if (!model || !store || this.referred.surface === SIDEBAR) return;
    const saved = savedOf(store);
    const data = saved !== undefined && withSaved(model.data, saved);
    if (!data) return;
    // Not from within the effect, since this draws the output again.
    queueMicrotask(() => this.isDisposed || model.setData({ data }));
  }
}

/** Clearing or deleting a cell destroys its thread. Closing the notebook's tab does not. */
function closeIfCleared(link: Link, { surface, pane }: Reference): void {
  if (!surface || link.panel.isDisposed || link.state.value !== "ready") return;
  for (const cell of link.panel.content.model?.cells ?? []) {
    const { outputs } = cell as ICodeCellModel;
    for (let at = 0; at < (outputs?.length ?? 0); at++) {
      const other = referenceIn(outputs.get(at).data);
      if (other?.surface === surface && other.pane === pane) return;
    }
  }
  if (surface !== SIDEBAR)
    link
      .store(surface)
      .act("cleared")
      .catch(() => undefined)
      .finally(() => link.forget(surface));
  else if (pane && pane !== ROOT) link.sidebar.value?.act("close", { pane }).catch(() => undefined);
}
