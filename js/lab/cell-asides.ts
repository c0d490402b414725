import type { Cell } from "@jupyterlab/cells";
import { computed, effect } from "@preact/signals";
import { Highlights } from "../ui/anchors/highlights";
import type { AsideEntry } from "../ui/protocol";
import { t } from "../ui/strings";
import { type Ask, addOutputButtons, button, offerOnSelection } from "./cell-buttons";
import { shownText } from "./cell-text";
import { bringIntoView, cellById } from "./document";
import type { Link } from "./link";

/** The asides on one notebook's cells: their buttons, their highlights and their marks. */
export class CellAsides {
  private readonly painted = new Map<string, { highlights: Highlights[]; marks: HTMLElement }>();
  private readonly stale = new Set<string>();
  private readonly byCell = computed(() => {
    const byCell = new Map<string, AsideEntry[]>();
    for (const aside of this.link.sidebar.value?.asidesWithDraft() ?? []) {
      const { cellId } = aside.anchor;
      if (cellId) byCell.set(cellId, [...(byCell.get(cellId) ?? []), aside]);
    }
    return byCell;
  });

  constructor(
    private readonly link: Link,
    ask: Ask,
    private readonly open: (aside: string) => void,
  ) {
    const { panel } = link;
    const { node } = panel.content;
    offerOnSelection(panel, ask);
    node.addEventListener("click", (event) => this.onClick(event));
    // Typing, running, moving a cell and scrolling it into view all show up as changes of the DOM.
    const observer = new MutationObserver((records) => {
      for (const { target, addedNodes } of records) {
        const element = target instanceof Element ? target : target.parentElement;
        if (!element || element.closest(".dsh, .dsh-cell-marks")) continue;
        const output = element.closest(".jp-OutputArea-output");
        const added = [...addedNodes].filter((each) => each instanceof Element);
        if (added.some((each) => each.matches(".dsh-outside"))) continue;
        for (const root of output ? [output] : added) addOutputButtons(panel, root, ask);
        this.noteChange(element);
      }
    });
    observer.observe(node, { childList: true, subtree: true, characterData: true });
    const stops = [
      effect(() => {
        void link.sidebar.value?.drawer.value;
        for (const id of [...this.byCell.value.keys(), ...this.painted.keys()]) this.repaint(id);
      }),
      effect(() => this.reveal(link.sidebar.value?.revealed.value?.aside)),
    ];
    panel.disposed.connect(() => {
      observer.disconnect();
      for (const stop of stops) stop();
      for (const id of this.painted.keys()) this.clear(id);
    });
  }

  private noteChange(element: Element): void {
    for (const id of this.byCell.peek().keys()) {
      const node = cellById(this.link.panel, id)?.node;
      if (node?.contains(element) || element.contains(node ?? null)) this.repaint(id);
    }
  }

  private repaint(cellId: string): void {
    if (this.stale.size === 0) {
      requestAnimationFrame(() => {
        for (const id of this.stale) this.paint(id);
        this.stale.clear();
      });
    }
    this.stale.add(cellId);
  }

  private paint(cellId: string): void {
    const before = this.painted.get(cellId);
    for (const each of before?.highlights ?? []) each.clear();
    const cell = this.link.panel.isDisposed ? undefined : cellById(this.link.panel, cellId);
    const asides = this.byCell.peek().get(cellId);
    if (!cell || !asides) {
      this.clear(cellId);
      return;
    }
    const highlights = this.highlight(cell, asides);
    const lost = asides.filter(
      ({ id, title }) => title && !highlights.some((each) => each.rangeOf(id)),
    );
    const marks =
      before?.marks ??
      Object.assign(document.createElement("div"), { className: "dsh-outside dsh-cell-marks" });
    const signature = JSON.stringify(lost.map(({ id, title }) => [id, title]));
    // Only on a change, so that a button is not replaced while it is being pressed.
    if (marks.dataset.shows !== signature) {
      marks.dataset.shows = signature;
      marks.replaceChildren(
        ...lost.map(({ id, title }) =>
          button("dsh-cell-button", title, () => this.open(id), t("openAside", title)),
        ),
      );
    }
    if (marks.parentNode !== cell.node) cell.node.append(marks);
    this.painted.set(cellId, { highlights, marks });
  }

  private highlight(cell: Cell, asides: AsideEntry[]): Highlights[] {
    const open = this.link.sidebar.peek()?.drawer.peek() ?? null;
    return (["source", "output"] as const).flatMap((area) => {
      const here = asides.filter(
        ({ anchor }) => anchor.area === area && anchor.start !== undefined,
      );
      const shown = here.length > 0 && shownText(cell, area);
      return shown ? [new Highlights(shown, here, open)] : [];
    });
  }

  private clear(cellId: string): void {
    const { highlights = [], marks } = this.painted.get(cellId) ?? {};
    for (const each of highlights) each.clear();
    marks?.remove();
    this.painted.delete(cellId);
  }

  /** In an editor a plain click places the caret, so there it only points the drawer at it. */
  private onClick(event: MouseEvent): void {
    if (!getSelection()?.isCollapsed || (event.target as Element).closest("a, button, .dsh"))
      return;
    const all = [...this.painted.values()].flatMap(({ highlights }) => highlights);
    const aside = all.map((each) => each.at(event)).find(Boolean);
    const store = this.link.sidebar.peek();
    if (!aside || !store) return;
    if (!(event.target as Element).closest(".cm-editor")) this.open(aside);
    else store.act("open_aside", { aside }).catch(() => undefined);
  }

  private reveal(aside?: string): void {
    const { panel, sidebar } = this.link;
    const entry = sidebar
      .peek()
      ?.surface.peek()
      ?.asides.find(({ id }) => id === aside);
    const cell = entry && cellById(panel, entry.anchor.cellId);
    if (cell) bringIntoView(panel, cell, "center");
  }
}
