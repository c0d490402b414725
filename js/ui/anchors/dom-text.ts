import type { Span } from "./quote";

/** A text, and the way between its spans and the page. */
export interface ShownText {
  text: string;
  rangeOf(span: Span): Range | undefined;
}

interface Piece extends Span {
  /** A text node, or a formula, which is selected whole or not at all. */
  node: Node;
}

const BLOCKS = /^(P|DIV|LI|PRE|TR|BR|HR|H[1-6]|BLOCKQUOTE|UL|OL|TABLE)$/;
const SKIPPED = "[data-chrome], style, script, .jp-InternalAnchorLink, .jp-OutputPrompt";

/** An element's text as a reader would say it: words kept apart, and each formula as its TeX. */
export class DomText implements ShownText {
  text = "";
  private readonly pieces: Piece[] = [];

  constructor(root: Element) {
    this.read(root);
  }

  /** The part of `range` that lies in this text. */
  spanOf(range: Range): Span | undefined {
    const touched = this.pieces.filter((piece) => range.intersectsNode(piece.node));
    const [first, last] = [touched[0], touched.at(-1)];
    if (!first || !last) return undefined;
    const isIn = (piece: Piece, node: Node) => piece.node === node && node instanceof Text;
    return {
      start: first.start + (isIn(first, range.startContainer) ? range.startOffset : 0),
      end: isIn(last, range.endContainer) ? last.start + range.endOffset : last.end,
    };
  }

  rangeOf({ start, end }: Span): Range | undefined {
    const first = this.pieces.find((piece) => piece.end > start);
    const last = this.pieces.findLast((piece) => piece.start < end);
    if (!first || !last) return undefined;
    const range = new Range();
    if (first.node instanceof Text) range.setStart(first.node, Math.max(0, start - first.start));
    else range.setStartBefore(first.node);
    if (last.node instanceof Text) range.setEnd(last.node, Math.min(end, last.end) - last.start);
    else range.setEndAfter(last.node);
    return range;
  }

  private isAtLineStart = true;

  private read(node: Node): void {
    if (node instanceof Text) this.add(node.data, node);
    if (!(node instanceof Element) || node.matches(SKIPPED)) return;
    const tex = node.getAttribute("data-tex");
    if (tex) {
      this.add(tex, node);
      return;
    }
    const isBlock = BLOCKS.test(node.tagName);
    if (!this.isAtLineStart) this.add(isBlock ? "\n" : /^T[DH]$/.test(node.tagName) ? " | " : "");
    for (const child of node.childNodes) this.read(child);
    if (isBlock && !this.isAtLineStart) this.add("\n");
  }

  private add(text: string, node?: Node): void {
    if (!text) return;
    const start = this.text.length;
    if (node) this.pieces.push({ node, start, end: start + text.length });
    this.text += text;
    this.isAtLineStart = text.endsWith("\n");
  }
}
