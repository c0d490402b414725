import type { Anchor } from "../protocol";
import type { ShownText } from "./dom-text";
import { locate } from "./quote";

/** The highlights of some asides within one text. They do not touch the DOM. */
export class Highlights {
  /** The asides whose passage is not painted, and which need a mark instead. */
  readonly unpainted: string[] = [];
  private readonly ranges = new Map<string, Range>();

  constructor(shown: ShownText, asides: { id: string; anchor: Anchor }[], open: string | null) {
    for (const { id, anchor } of asides) {
      const span = CSS.highlights && locate(shown.text, anchor);
      const range = span && shown.rangeOf(span);
      if (range) {
        this.ranges.set(id, range);
        layer(id === open).add(range);
      } else {
        this.unpainted.push(id);
      }
    }
  }

  rangeOf(aside: string): Range | undefined {
    return this.ranges.get(aside);
  }

  /** The aside under a click. Where several overlap, the shortest, so that each can be reached. */
  at({ clientX: x, clientY: y }: MouseEvent): string | undefined {
    const covers = (box: DOMRect) =>
      x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
    return [...this.ranges]
      .filter(([, range]) => [...range.getClientRects()].some(covers))
      .sort(([, a], [, b]) => a.toString().length - b.toString().length)[0]?.[0];
  }

  clear(): void {
    for (const range of this.ranges.values()) {
      layer(true).delete(range);
      layer(false).delete(range);
    }
  }
}

function layer(isOpen: boolean): Highlight {
  const name = isOpen ? "dsh-aside-open" : "dsh-aside";
  const highlight = CSS.highlights.get(name) ?? new Highlight();
  CSS.highlights.set(name, highlight);
  return highlight;
}
