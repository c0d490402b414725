import type { Cell } from "@jupyterlab/cells";
import { PathExt } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { FrontEnd } from "../ui/environment";
import { bringIntoView, insertCell, isQuestion, replaceSource } from "./document";

/** `here` is the cell that the answer belongs to, if it belongs to one. */
export function frontEndOf(
  panel: NotebookPanel,
  here: () => Cell | undefined,
  showChat: () => void,
): FrontEnd {
  const notebook = panel.content;
  const current = () => here() ?? notebook.activeCell ?? undefined;
  return {
    showChat,
    async linkToFile(link, path, line) {
      const { resolver, linkHandler } = notebook.rendermime;
      const found = path.startsWith("/")
        ? await resolver?.resolvePath?.(path)
        : { scope: "server", path: PathExt.join(PathExt.dirname(panel.context.path), path) };
      if (!linkHandler || found?.scope !== "server" || found.path.startsWith("../")) return false;
      linkHandler.handleLink(link, found.path, line ? `#line=${line - 1}` : undefined);
      return true;
    },
    insertCell(source, kind) {
      const id = insertCell(panel, source, kind, current());
      notebook.activeCellIndex = notebook.widgets.findIndex((cell) => cell.model.id === id);
      notebook.deselectAll();
      if (notebook.activeCell) bringIntoView(panel, notebook.activeCell);
    },
    replaceCell(source, kind) {
      const start = current();
      const upwards = start ? notebook.widgets.slice(0, notebook.widgets.indexOf(start) + 1) : [];
      // Under a question, the cell that is meant is the one above it.
      const cell = upwards.findLast((each) => !isQuestion(each));
      if (cell?.model.type !== kind || cell.model.getMetadata("editable") === false) return false;
      replaceSource(cell, source);
      bringIntoView(panel, cell);
      return true;
    },
  };
}
