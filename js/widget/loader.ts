/** Each widget carries only this. The interface itself is sent once, and evaluated once. */

import type { View } from "./model";

type Bundle = typeof import("./index");

const page = globalThis as { dshAsideBundles?: Map<string, Promise<Bundle>> };

async function load({ model }: View, id: string): Promise<Bundle> {
  const source = (await model.widget_manager.get_model(id)).get("source");
  return import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
}

export default {
  async render(view: View) {
    const id = view.model.get("_bundle_id");
    page.dshAsideBundles ??= new Map();
    const bundle = page.dshAsideBundles.get(id) ?? load(view, id);
    page.dshAsideBundles.set(id, bundle);
    return (await bundle).render(view);
  },
};
