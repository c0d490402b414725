/** The extension for JupyterLab 4 and Notebook 7. */

import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { ToolbarButton } from "@jupyterlab/ui-components";
import { addStyles } from "../ui/add-styles";
import { OUR_OUTPUT } from "../ui/saved-output";
import { type StringKey, t } from "../ui/strings";
import { Asking } from "./asking";
import { CellAsides } from "./cell-asides";
import styles from "./lab.css";
import { Link } from "./link";
import { Output } from "./output";
import { Sidebar } from "./sidebar";

/** Ahead of the widget manager's, which is -10. */
const RENDERER_RANK = -20;

const plugin: JupyterFrontEndPlugin<void> = {
  id: "dsh-aside-jupyter:plugin",
  description: "The DSH sidebar, live outputs for the DSH magics, and asides on cells.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, ILayoutRestorer, ILabShell],
  activate(
    app,
    notebooks: INotebookTracker,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
    lab: ILabShell | null,
  ) {
    addStyles("dsh-aside-lab", styles);
    const sidebar = new Sidebar();
    const asking = new Asking(app.shell, sidebar);
    const links = new WeakMap<NotebookPanel, Link>();
    app.shell.add(sidebar, "right", { rank: 50 });
    restorer?.add(sidebar, sidebar.id);

    const linkOf = (panel: NotebookPanel): Link => {
      const known = links.get(panel);
      if (known) return known;
      const link: Link = new Link(panel, (thread, focus) => asking.show(link, thread, { focus }));
      links.set(panel, link);
      const createRenderer = () => new Output(link, (thread) => asking.show(link, thread));
      // Safe, since what it takes from the file goes to the Markdown renderer as untrusted.
      panel.content.rendermime.addFactory(
        { safe: true, mimeTypes: [OUR_OUTPUT], createRenderer },
        RENDERER_RANK,
      );
      new CellAsides(link, asking.askOf(link), (aside) => asking.openAside(link, aside));
      asking.announceWaiting(link);
      // Notebook 7 has no tabs on its sidebars.
      if (!lab) {
        const toggle = new ToolbarButton({
          label: "DSH",
          tooltip: t("toggleSidebar"),
          onClick: () => asking.toggle(),
        });
        panel.toolbar.addItem("dsh-aside", toggle);
      }
      return link;
    };
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew: (panel) => void linkOf(panel as NotebookPanel),
    });
    notebooks.currentChanged.connect((_, panel) => {
      sidebar.link.value = panel ? linkOf(panel) : undefined;
    });

    const commands: [string, StringKey, () => void][] = [
      ["toggle", "toggleSidebar", () => asking.toggle()],
      ["btw", "askBtw", () => asking.btw()],
      ["ask-about-selection", "askAboutSelection", () => asking.aboutSelection()],
      ["explain-last-error", "explainLastError", () => asking.explainLastError()],
    ];
    for (const [name, label, execute] of commands) {
      const command = `dsh-aside:${name}`;
      app.commands.addCommand(command, { label: () => t(label), execute });
      palette?.addItem({ command, category: "DSH" });
    }
  },
};

export default plugin;
