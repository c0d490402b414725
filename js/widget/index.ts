/** The interface as an anywidget. It works with nothing of JupyterLab's, and better with it. */

import { computed, effect } from "@preact/signals";
import { acknowledgeFrame, sendControl } from "../kernel/control";
import { announcesRestart, isRestarting } from "../kernel/restarts";
import { mount } from "../ui/mount";
import { type Frame, ROOT } from "../ui/protocol";
import { savedOf } from "../ui/saved-output";
import { Store } from "../ui/store";
import type { Model, View } from "./model";
import { saveInNotebook } from "./notebook";

/** Moving a cell, or updating its output, removes a view and soon adds another. */
const REMOUNT_MS = 1500;

const surfaces = new Map<string, { store: Store; views: number }>();

/** Nothing where this is JupyterLab and the notebook's model is out of reach. */
function isShared({ widget_manager: { kernel, context } }: Model): boolean | undefined {
  return kernel && !context?.model ? undefined : Boolean(context?.model?.collaborative);
}

function connect(model: Model): Store {
  const to = model.get("_surface_id");
  const kernel = model.get("_has_bridge") ? model.widget_manager.kernel : undefined;
  // Only a surface that has answered proves that the bridge is there, and not a saved widget.
  const store: Store = new Store((action) => {
    if (kernel && store.life.peek() === "live") sendControl(kernel, { to, action });
    else model.send(action.type === "sync" ? { ...action, isShared: isShared(model) } : action);
  }, false);
  kernel?.statusChanged.connect((_, status) => isRestarting(status) && store.end());
  kernel?.iopubMessage.connect((_, message) => announcesRestart(message) && store.end());
  const saved = computed(() => savedOf(store));
  effect(() => {
    const notebook = model.widget_manager.context?.model;
    const markdown = saved.value;
    // Not from within the effect, since this draws the output again.
    if (notebook && markdown !== undefined)
      queueMicrotask(() => notebook.isDisposed || saveInNotebook(notebook, to, markdown));
  });
  return store;
}

export function render({ model, el }: View): () => void {
  const id = model.get("_surface_id");
  const isNew = !surfaces.has(id);
  const surface = surfaces.get(id) ?? { store: connect(model), views: 0 };
  const { store } = surface;
  surfaces.set(id, surface);
  // As if by hand. After a reload, or late in a long run, the user is somewhere else.
  if (model.get("_wants_focus") && navigator.userActivation?.isActive && isNew)
    store.focus.value = ROOT;
  // Each view listens, since anywidget removes a view's listeners with it. A repeat is ignored.
  model.on("msg:custom", (frame: Frame) => {
    if (model.widget_manager.kernel) acknowledgeFrame(model.widget_manager.kernel);
    store.receive(frame);
  });
  surface.views++;
  const unmount = mount(el, store, { saved: model.get("_saved") });
  try {
    store.sync();
  } catch {
    // This is a saved widget, with no kernel behind it.
    store.end();
  }
  return () => {
    unmount();
    surface.views--;
    setTimeout(() => {
      if (surface.views > 0 || !surfaces.delete(id)) return;
      if (store.life.value === "live") store.act("cleared").catch(() => undefined);
    }, REMOUNT_MS);
  };
}
