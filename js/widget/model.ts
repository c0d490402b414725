import type { INotebookModel } from "@jupyterlab/notebook";
import type { Kernel } from "@jupyterlab/services";

/** What we use of anywidget's model. */
export interface Model {
  get(name: "_has_bridge" | "_wants_focus"): boolean;
  get(name: string): string;
  on(event: "msg:custom", listener: (message: never) => void): void;
  send(message: object): void;
  widget_manager: {
    get_model(id: string): Promise<Model>;
    /** Only JupyterLab and Notebook have these. */
    kernel?: Kernel.IKernelConnection | null;
    context?: { model: INotebookModel | null };
  };
}

export interface View {
  model: Model;
  el: HTMLElement;
}
