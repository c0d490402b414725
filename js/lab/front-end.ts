import type { Cell } from "@jupyterlab/cells";
import { PathExt } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { FrontEnd } from "../ui/environment";
import { bringIntoView, cellById, insertCell, isQuestion, replaceSource } from "./document";

const isEditable = ({ model }: Cell) => model.getMetadata("editable") !== false;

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
    cellToReplace(kind) {
      const start = current();
      const upwards = start ? notebook.widgets.slice(0, notebook.widgets.indexOf(start) + 1) : [];
      // Under a question, the cell that is meant is the one above it.
      const cell = upwards.findLast((each) => !isQuestion(each));
      if (cell?.model.type !== kind || !isEditable(cell)) return undefined;
      const { id, sharedModel } = cell.model;
      const source = sharedModel.getSource();
      const replace = (next: string) => {
        // By its id, since moving a cell makes a new one.
        const now = panel.isDisposed ? undefined : cellById(panel, id);
        if (now?.model.type !== kind || !isEditable(now)) return false;
        const present = now.model.sharedModel.getSource();
        // The second click of a double click finds its work done.
        if (present === next) return true;
        if (present !== source) return false;
        replaceSource(now, next);
        bringIntoView(panel, now);
        return true;
      };
      return { source, replace };
    },
  };
}
