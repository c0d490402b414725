/** The live document, for the kernel's context and tools and for the buttons on code blocks. */

import type { Cell, ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";

export type DocumentRequest =
  | { op: "cells" | "nearby" }
  | { op: "cell"; id: string }
  | { op: "insert"; source: string; kind: string; after: string | null }
  | { op: "edit"; id: string; expected: string; source: string }
  | { op: "run"; id: string; expected: string };

// The kernel cuts much sooner. These only keep a reply under the server's 10 MiB.
const LONGEST_TEXT = 200_000;
const ALL_SOURCES = 1_500_000;
const LARGEST_IMAGE = 1_500_000;
const OUTPUTS_AT_EACH_END = 10;
const IMAGES = 4;
const NEARBY = 15;

export const cellById = (panel: NotebookPanel, id?: string | null): Cell | undefined =>
  panel.content.widgets.find((cell) => cell.model.id === id);

/** Not by `scrollToCell`, which takes the focus, and adds the cell to what a deletion would take. */
export function bringIntoView({ content }: NotebookPanel, cell: Cell, align?: "center"): void {
  content.scrollToItem(content.widgets.indexOf(cell), align).catch(() => undefined);
}

/** Whether the cell is a question to us, and so neither something to ask about nor to replace. */
export const isQuestion = ({ model }: Cell): boolean =>
  model.type === "code" && /^\s*%%?(dsh|btw|side)\b/m.test(model.sharedModel.getSource());

/** The nearest to the active cell comes first. */
export function nearbyCells({ content: notebook }: NotebookPanel): object[] {
  const start = Math.max(0, notebook.activeCellIndex - NEARBY);
  const distance = (position: number) => Math.abs(start + position - notebook.activeCellIndex);
  return outlines(
    notebook.widgets.slice(start, notebook.activeCellIndex + NEARBY + 1),
    LONGEST_TEXT,
  )
    .map((cell, position) => ({ ...cell, position }))
    .sort((a, b) => distance(a.position) - distance(b.position));
}

export async function serveDocument(
  panel: NotebookPanel,
  request: DocumentRequest,
): Promise<unknown> {
  const notebook = panel.content;
  if (!("id" in request || "after" in request)) {
    return request.op === "nearby" ? nearbyCells(panel) : outlines(notebook.widgets, ALL_SOURCES);
  }
  if (request.op === "insert") {
    const after = request.after ? existing(panel, request.after) : notebook.widgets.at(-1);
    return insertCell(panel, request.source, request.kind, after);
  }
  const cell = existing(panel, request.id);
  if ("expected" in request && cell.model.sharedModel.getSource() !== request.expected) {
    throw new Error("Refused: the cell has changed meanwhile. Read it again.");
  }
  if (request.op === "edit") return replaceSource(cell, request.source);
  if (request.op === "run") await NotebookActions.runCells(notebook, [cell], panel.sessionContext);
  return { ...outline(cell.model), outputs: outputsOf(cell.model) };
}

/** Through the shared model, which puts the change on the notebook's undo stack. */
export function insertCell(
  panel: NotebookPanel,
  source: string,
  kind: string,
  after?: Cell,
): string {
  const shared = panel.content.model?.sharedModel;
  if (!shared || panel.content.model?.readOnly) throw new Error("The notebook is read-only.");
  const index = after ? panel.content.widgets.indexOf(after) + 1 : shared.cells.length;
  return shared.insertCell(index, { cell_type: kind, source }).getId();
}

export function replaceSource(cell: Cell, source: string): void {
  if (cell.model.getMetadata("editable") === false) throw new Error("The cell is not editable.");
  cell.model.sharedModel.setSource(source);
}

function existing(panel: NotebookPanel, id: string): Cell {
  const cell = cellById(panel, id);
  if (!cell) throw new Error("The cell has been deleted.");
  return cell;
}

/** If the sources exceed `budget` in all, the longest are cut. */
function outlines(cells: readonly Cell[], budget: number): object[] {
  const lengths = cells.map(({ model }) => model.sharedModel.getSource().length);
  let limit = LONGEST_TEXT;
  while (lengths.reduce((sum, length) => sum + Math.min(length, limit), 0) > budget) limit >>= 1;
  return cells.map(({ model }) => outline(model, limit));
}

function outline(model: ICellModel, limit = LONGEST_TEXT) {
  const number = (model as ICodeCellModel).executionCount ?? null;
  return {
    id: model.id,
    kind: model.type,
    number,
    source: model.sharedModel.getSource().slice(0, limit).toWellFormed(),
  };
}

function outputsOf(model: ICellModel): object[] {
  const outputs = (model as ICodeCellModel).outputs?.toJSON() ?? [];
  const surplus = outputs.length - 2 * OUTPUTS_AT_EACH_END;
  if (surplus > 0) {
    const text = `[…${surplus} outputs cut…]\n`;
    outputs.splice(OUTPUTS_AT_EACH_END, surplus, { output_type: "stream", name: "stdout", text });
  }
  let images = 0;
  const trim = (kind: string, value: unknown): [string, string][] => {
    const text = Array.isArray(value) ? value.join("") : String(value);
    if (/^image\/(png|jpeg)$/.test(kind)) {
      return text.length <= LARGEST_IMAGE && images++ < IMAGES ? [[kind, text]] : [];
    }
    return [[kind, /^text\/(plain|markdown|html)$/.test(kind) ? ends(text) : ""]];
  };
  return outputs.map(({ data, text, traceback }) => {
    if (traceback) return { traceback: [ends((traceback as string[]).join("\n"))] };
    if (!data) return { text: trim("text/plain", text)[0]?.[1] };
    return {
      data: Object.fromEntries(Object.entries(data).flatMap(([kind, value]) => trim(kind, value))),
    };
  });
}

const ends = (text: string) =>
  text.length <= LONGEST_TEXT / 2
    ? text
    : `${text.slice(0, LONGEST_TEXT / 4)}\n${text.slice(-LONGEST_TEXT / 4)}`.toWellFormed();
