import type { Cell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { FrontEnd } from "../ui/environment";
import { insertCell, isQuestion, replaceSource } from "./document";

/** `here` is the cell that the answer belongs to, if it belongs to one. */
export function frontEndOf(
  panel: NotebookPanel,
  here: () => Cell | undefined,
  showChat: () => void,
): FrontEnd {
  const notebook = panel.content;
  const current = () => here() ?? notebook.activeCell ?? undefined;
  const show = (cell?: Cell) => cell && notebook.scrollToCell(cell).catch(() => undefined);
  return {
    showChat,
    async linkToFile(link, path) {
      const { resolver, linkHandler } = notebook.rendermime;
      if (resolver) linkHandler?.handleLink(link, decodeURI(await resolver.resolveUrl(path)));
    },
    insertCell(code) {
      const id = insertCell(panel, code, "code", current());
      notebook.activeCellIndex = notebook.widgets.findIndex((cell) => cell.model.id === id);
      show(notebook.activeCell ?? undefined);
    },
    replaceCell(code) {
      const start = current();
      const upwards = start ? notebook.widgets.slice(0, notebook.widgets.indexOf(start) + 1) : [];
      // Under a question, the cell that is meant is the one above it.
      const cell = upwards.findLast((each) => !isQuestion(each));
      if (cell?.model.type !== "code" || cell.model.getMetadata("editable") === false) return false;
      replaceSource(cell, code);
      show(cell);
      return true;
    },
  };
}
