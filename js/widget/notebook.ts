/** What the widget does to the notebook's model, in JupyterLab without our extension. */

import type { ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel } from "@jupyterlab/notebook";
import { OUR_OUTPUT, withSaved } from "../ui/saved-output";

const WIDGET_STATE = "application/vnd.jupyter.widget-state+json";

/** Make `saved` all that the notebook holds of this surface. */
export function saveInNotebook(notebook: INotebookModel, surface: string, saved: string): void {
  for (const cell of notebook.cells) {
    const { outputs } = cell as ICodeCellModel;
    for (let at = 0; at < (outputs?.length ?? 0); at++) {
      const output = outputs.get(at);
      const reference = output.data[OUR_OUTPUT] as { surface?: string } | undefined;
      const data = reference?.surface === surface && withSaved(output.data, saved);
      if (data) output.setData({ data });
    }
  }
  dropStaleState(notebook, surface, saved);
}

/** Widget state that was saved once stays in the metadata after that setting is turned off. */
function dropStaleState(notebook: INotebookModel, surface: string, saved: string): void {
  const widgets = notebook.getMetadata("widgets");
  const models: Record<string, { state?: Record<string, unknown> }> =
    widgets?.[WIDGET_STATE]?.state ?? {};
  const ours = Object.values(models).find(({ state }) => state?._surface_id === surface)?.state;
  if (!ours || ours._saved === saved) return;
  ours._saved = saved;
  notebook.setMetadata("widgets", widgets);
}
