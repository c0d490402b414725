/** The text of a cell's source or output, and what is selected in it. */

import type { Cell, CodeCell, MarkdownCell } from "@jupyterlab/cells";
import type { CodeMirrorEditor } from "@jupyterlab/codemirror";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { DomText, type ShownText } from "../ui/anchors/dom-text";
import { describe } from "../ui/anchors/quote";
import type { Anchor } from "../ui/protocol";
import { isQuestion } from "./document";

const editorOf = (cell: Cell) =>
  (cell as MarkdownCell).rendered ? undefined : (cell.editor as CodeMirrorEditor | null)?.editor;

function elementOf(cell: Cell, area: Anchor["area"]): Element | null | undefined {
  if (area === "output") return (cell as CodeCell).outputArea?.node;
  return editorOf(cell) ? undefined : cell.node.querySelector(".jp-MarkdownOutput");
}

/** Nothing, while the notebook has not drawn the cell. */
export function shownText(cell: Cell, area: Anchor["area"]): ShownText | undefined {
  const element = elementOf(cell, area);
  const editor = editorOf(cell);
  if (element) return new DomText(element);
  if (!editor || area === "output") return undefined;
  // The editor's own text, since it draws only the lines that are in view.
  return {
    text: editor.state.doc.toString(),
    rangeOf({ start, end }) {
      const [from, to] = [editor.domAtPos(start), editor.domAtPos(end)];
      const range = new Range();
      range.setStart(from.node, from.offset);
      range.setEnd(to.node, to.offset);
      return range;
    },
  };
}

export function selectedIn(panel: NotebookPanel): Anchor | undefined {
  const selection = getSelection();
  const range = selection?.type === "Range" ? selection.getRangeAt(0) : undefined;
  const node = range?.startContainer;
  const holder = node && panel.content.widgets.find((each) => each.node.contains(node));
  // The command palette takes the page's selection, but an editor keeps its own.
  const cell = holder ?? panel.content.activeCell;
  if (!cell || isQuestion(cell)) return undefined;
  const area = node && elementOf(cell, "output")?.contains(node) ? "output" : "source";
  const shown = shownText(cell, area);
  const chosen = editorOf(cell)?.state.selection.main;
  const span =
    shown instanceof DomText
      ? range && shown.spanOf(range)
      : chosen && { start: chosen.from, end: chosen.to };
  const anchor = shown && span && describe(shown.text, span);
  return anchor && { ...anchor, cellId: cell.model.id, area };
}
