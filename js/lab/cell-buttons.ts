/** The ways to start an aside from the notebook: a selection, a plot, an error. */

import type { Cell, CodeCell, ICodeCellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { whole } from "../ui/anchors/quote";
import type { Anchor, Upload } from "../ui/protocol";
import { t } from "../ui/strings";
import { fitsInMessage, fromDataUrl } from "../ui/transfer";
import { selectedIn } from "./cell-text";
import { isQuestion } from "./document";

export type Ask = (anchor: Anchor, options?: { images?: Upload[]; question?: string }) => void;

// Tracebacks and warnings are drawn alike. Only the cell's model tells them apart.
const ERROR = '.jp-OutputArea-output[data-mime-type="application/vnd.jupyter.stderr"]';
const PLOT = ".jp-OutputArea-output:is(.jp-RenderedImage, .jp-RenderedSVG)";
// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches a terminal's colour codes
const COLOURS = /\x1b\[[0-9;]*m/g;

export function button(
  className: string,
  text: string,
  press: () => void,
  label = text,
): HTMLButtonElement {
  const element = document.createElement("button");
  Object.assign(element, {
    className: `dsh-outside ${className}`,
    textContent: text,
    onclick: press,
  });
  Object.assign(element, { ariaLabel: label, title: label });
  element.dataset.chrome = "";
  // So that the selection and the editor's focus survive the press.
  element.onmousedown = (event) => event.preventDefault();
  element.onkeydown = (event) => ["Enter", " "].includes(event.key) && event.stopPropagation();
  return element;
}

/** Only after a selection made with the mouse, and only until the next key, click or scroll. */
export function offerOnSelection(panel: NotebookPanel, ask: Ask): void {
  panel.content.node.addEventListener("mouseup", (released) => {
    if (released.button !== 0 || (released.target as Element).closest(".dsh, button")) return;
    // The selection is final only after this event.
    setTimeout(() => {
      const anchor = getSelection()?.type === "Range" && selectedIn(panel);
      if (!anchor) return;
      const listening = new AbortController();
      const offer = button("dsh-ask dsh-floating", t("askAboutThis"), () => {
        listening.abort();
        ask(anchor);
      });
      offer.style.left = `${Math.min(released.clientX + 8, innerWidth - 140)}px`;
      offer.style.top = `${Math.min(released.clientY + 16, innerHeight - 40)}px`;
      document.body.append(offer);
      listening.signal.onabort = () => offer.remove();
      for (const name of ["keydown", "mousedown", "wheel"]) {
        const dismiss = ({ target }: Event) => target !== offer && listening.abort();
        document.addEventListener(name, dismiss, {
          capture: true,
          passive: true,
          signal: listening.signal,
        });
      }
    });
  });
}

interface Failure {
  name: string;
  traceback: string;
}

/** The cell's last error or, with `index`, the one that is that output. */
export function failureOf(cell: Cell, index?: number): Failure | undefined {
  const { outputs } = cell.model as ICodeCellModel;
  const all = Array.from({ length: outputs?.length ?? 0 }, (_, at) => outputs.get(at));
  const error = all.findLast(({ type }, at) => type === "error" && at === (index ?? at))?.toJSON();
  if (!error) return undefined;
  const traceback = (error.traceback as string[]).join("\n").replace(COLOURS, "");
  return { name: String(error.ename), traceback: traceback.replace(/^-+\n/, "") };
}

export function explain(cell: Cell, { name, traceback }: Failure, ask: Ask): void {
  ask(
    { ...whole(traceback), cellId: cell.model.id, area: "output" },
    { question: t("explainThis", name) },
  );
}

/** Give each plot and error within `root` its button. */
export function addOutputButtons(panel: NotebookPanel, root: Element, ask: Ask): void {
  const selector = `${ERROR}, ${PLOT}`;
  for (const output of root.matches(selector) ? [root] : root.querySelectorAll(selector)) {
    if (output.querySelector(":scope > .dsh-cell-button")) continue;
    const cell = panel.content.widgets.find((each) => each.node.contains(output));
    if (!cell || isQuestion(cell)) continue;
    const drawn = (cell as CodeCell).outputArea?.widgets ?? [];
    const failure = failureOf(
      cell,
      drawn.findIndex(({ node }) => node.contains(output)),
    );
    const image = output.matches(PLOT) && output.querySelector("img");
    if (failure) {
      output.append(button("dsh-cell-button", t("explain"), () => explain(cell, failure, ask)));
    } else if (image) {
      const anchor: Anchor = { exact: `(${t("image")})`, cellId: cell.model.id, area: "output" };
      const press = () => ask(anchor, { images: uploadOf(image) });
      output.append(button("dsh-cell-button", "💬", press, t("askAboutPlot")));
    }
  }
}

const LONGEST_SIDE = 1600;
const LONGEST_SIDE_FOR_DSH = 8000;

function uploadOf(image: HTMLImageElement): Upload[] {
  const original = fromDataUrl(image.src);
  const side = Math.max(image.naturalWidth, image.naturalHeight);
  if (original && fitsInMessage([original]) && side <= LONGEST_SIDE_FOR_DSH) return [original];
  // An SVG, or too large a bitmap.
  const scale = Math.min(2, LONGEST_SIDE / side);
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.naturalWidth * scale, image.naturalHeight * scale];
  const context = canvas.getContext("2d");
  Object.assign(context ?? {}, { fillStyle: "#fff" });
  context?.fillRect(0, 0, canvas.width, canvas.height);
  context?.drawImage(image, 0, 0, canvas.width, canvas.height);
  const drawn = fromDataUrl(canvas.toDataURL("image/jpeg", 0.92));
  return drawn ? [drawn] : [];
}
