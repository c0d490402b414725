import { useState } from "preact/hooks";
import { writeDraft } from "../drafts";
import { useEnvironment } from "../environment";
import { ROOT } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { ComposerWithCard } from "./card";
import { Composer } from "./composer";
import { RenameForm } from "./form";
import { MainNeedsAttention, SideActions } from "./side-actions";
import { Transcript } from "./transcript";

export function CloseButton({ label = t("close"), close }: { label?: string; close(): void }) {
  return (
    <button type="button" class="dsh-close" aria-label={label} title={label} onClick={close}>
      ✕
    </button>
  );
}

export function useCloseThread() {
  const { store, attempt } = useEnvironment();
  return (pane: Pane) => {
    writeDraft(pane.id, "");
    store.focus.value = pane.id === ROOT ? null : ROOT;
    attempt(store.act("close", { pane: pane.id }));
  };
}

export function SidePanel({ pane }: { pane: Pane }) {
  const close = useCloseThread();
  return (
    <aside class="dsh-panel" aria-label={t("sideThread")}>
      <header class="dsh-bar">
        <span class="dsh-strip">{t("sideStrip")}</span>
        <CloseButton close={() => close(pane)} />
      </header>
      <MainNeedsAttention />
      <Transcript pane={pane} empty={t("emptySide")} />
      <SideActions pane={pane} />
      <ComposerWithCard pane={pane} />
    </aside>
  );
}

/** The same elements serve the draft and the aside that it becomes. */
export function Drawer({ pane }: { pane: Pane }) {
  const { store, attempt, say } = useEnvironment();
  const [isRenaming, setRenaming] = useState(false);
  const entry = store.surface.value?.asides.find(({ id }) => id === pane.id);
  const quote = (pane.state.value.anchor ?? entry?.anchor)?.exact;

  const close = () => {
    if (!entry) writeDraft(pane.id, "");
    attempt(pane.id === ROOT ? store.act("close", { pane: ROOT }) : store.closeDrawer());
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || event.isComposing || pane.id === ROOT) return;
    if (isRenaming) setRenaming(false);
    // Not while there is text to lose: Esc is also how people leave a cell's editor.
    else if (!(event.target as HTMLTextAreaElement).value) close();
  };
  const act = (type: string) => store.act(type, { aside: pane.id });
  const undo = () => attempt(act("restore_aside").then(() => say(t("asideRestored"))));
  const remove = () => attempt(act("remove_aside").then(() => say(t("asideRemoved"), { undo })));

  return (
    <aside class="dsh-panel dsh-drawer" aria-label={t("aside")} tabIndex={-1} onKeyDown={onKeyDown}>
      <header class="dsh-bar">
        {entry && isRenaming ? (
          <RenameForm
            title={entry.title}
            rename={(title) => store.act("rename_aside", { aside: pane.id, title })}
            done={() => setRenaming(false)}
          />
        ) : (
          <span class="dsh-title">{entry?.title || t("aside")}</span>
        )}
        {entry && !isRenaming && (
          <>
            <button type="button" onClick={() => setRenaming(true)}>
              {t("rename")}
            </button>
            <button type="button" onClick={remove}>
              {t("remove")}
            </button>
          </>
        )}
        <CloseButton close={close} />
      </header>
      <MainNeedsAttention />
      <Transcript pane={pane}>
        {quote && (
          <blockquote class="dsh-quote" tabIndex={0}>
            {quote}
          </blockquote>
        )}
      </Transcript>
      <SideActions pane={pane} />
      <Composer pane={pane} />
    </aside>
  );
}
