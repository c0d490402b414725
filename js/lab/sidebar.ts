import { Widget } from "@lumino/widgets";
import { effect, signal } from "@preact/signals";
import { t } from "../ui/strings";
import { cellById } from "./document";
import { frontEndOf } from "./front-end";
import type { Link } from "./link";

/** Shows the chat of the active notebook. It asks nothing of a kernel until it is visible. */
export class Sidebar extends Widget {
  readonly link = signal<Link | undefined>(undefined);
  readonly isShown = signal(false);
  private readonly hasBeenShown = signal(false);

  constructor() {
    super();
    this.id = "dsh-aside-sidebar";
    this.title.label = "DSH";
    this.title.caption = "DSH";
    this.addClass("dsh-sidebar");
    effect(() => {
      const link = this.link.value;
      if (this.isShown.value) this.hasBeenShown.value = true;
      if (this.isShown.value && link?.state.value === "ready" && !link.sidebar.value)
        link.useSidebar();
    });
    effect(() => this.draw());
  }

  protected override onAfterShow(): void {
    this.isShown.value = true;
  }

  protected override onAfterHide(): void {
    this.isShown.value = false;
  }

  protected override onAfterAttach(): void {
    this.isShown.value = this.isVisible;
  }

  private draw(): () => void {
    const link = this.link.value;
    const state = link?.state.value ?? "noNotebook";
    const store = link?.sidebar.value;
    const element = this.node.appendChild(document.createElement("div"));
    let unmount: (() => void) | undefined;
    if (link && store && this.hasBeenShown.value) {
      const anchored = () => {
        const drawer = store.drawer.value;
        return cellById(link.panel, drawer && store.pane(drawer).state.value.anchor?.cellId);
      };
      const frontEnd = {
        ...frontEndOf(link.panel, anchored, () => undefined),
        isBesideNotebook: true,
      };
      import("../ui/mount").then(({ mount }) => {
        if (element.parentNode) unmount = mount(element, store, { frontEnd });
      });
    } else if (state !== "ready") {
      element.className = "dsh-outside dsh-sidebar-notice";
      element.textContent = t(state);
    }
    return () => {
      unmount?.();
      element.remove();
    };
  }
}
