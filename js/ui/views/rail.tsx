import { useComputed } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { useEnvironment } from "../environment";
import { t } from "../strings";
import { Time } from "./time";

export function Rail() {
  const { store, attempt } = useEnvironment();
  const asides = useComputed(() => store.surface.value?.asides).value;
  const open = store.drawer.value;
  const rail = useRef<HTMLElement>(null);
  useEffect(() => {
    const marked = rail.current?.querySelector<HTMLElement>('[aria-current="true"]');
    if (!rail.current || !marked) return;
    // Not `scrollIntoView`, which would scroll the notebook too.
    const [frame, box] = [rail.current.getBoundingClientRect(), marked.getBoundingClientRect()];
    rail.current.scrollLeft +=
      Math.min(0, box.left - frame.left) + Math.max(0, box.right - frame.right);
  }, [open, asides?.length]);
  if (!asides?.length) return null;
  return (
    <nav ref={rail} class="dsh-rail" aria-label={t("asides")}>
      {asides.map(({ id, title, anchor, updatedAt }) => (
        <button
          key={id}
          type="button"
          aria-current={id === open}
          title={anchor.exact.slice(0, 300)}
          onClick={() => attempt(store.openAside(id, { reveal: true }))}
        >
          <span class="dsh-title">{title || anchor.exact.slice(0, 80)}</span>
          <span class="dsh-note">
            <Time at={updatedAt} />
            {!(anchor.messageId || anchor.cellId) && ` · ${t("unanchored")}`}
          </span>
        </button>
      ))}
    </nav>
  );
}
