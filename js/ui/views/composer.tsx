import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { readDraft, watchDraft, writeDraft } from "../drafts";
import { useEnvironment } from "../environment";
import type { Upload } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { download, fitsInMessage, MAX_IMAGE_MEGABYTES, MAX_QUESTION, readImage } from "../transfer";
import { useCompletions } from "./completions";
import { Pickers, Usage } from "./pickers";

interface Sent {
  opened?: string;
  markdown?: string;
  said?: string;
}

export function useDraftKey(pane: Pane): string {
  const { store } = useEnvironment();
  return pane.state.value.kind === "main" ? (store.surface.value?.draftKey ?? "") : pane.id;
}

function useDraft(key: string): string {
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  useLayoutEffect(() => watchDraft(key, () => redraw(undefined)), [key]);
  return readDraft(key);
}

export function Composer({ pane, onEscape }: { pane: Pane; onEscape?: () => void }) {
  const { store, say, attempt } = useEnvironment();
  const { kind, status, title, interactions } = pane.state.value;
  // Stopping from here would leave the cell waiting in `input()`.
  const canStop =
    ["running", "waiting"].includes(status) && !interactions.some((each) => each.isPrompting);
  const surface = store.surface.value;
  const key = useDraftKey(pane);
  const text = useDraft(key);
  const box = useRef<HTMLTextAreaElement>(null);
  const isSending = useRef(false);
  const [caret, setCaret] = useState(0);
  const [images, setImages] = useState<Upload[]>([]);

  const type = (next: string, at = next.length) => {
    writeDraft(key, next);
    setCaret(at);
    if (!box.current) return;
    box.current.value = next;
    box.current.setSelectionRange(at, at);
    box.current.focus();
  };
  const completions = useCompletions(pane, text.slice(0, caret), (word, by) => {
    const start = text.slice(0, caret - word.length) + by;
    type(start + text.slice(caret), start.length);
  });

  const wantsFocus = store.focus.value === pane.id;
  useEffect(() => {
    if (!wantsFocus) return;
    box.current?.focus({ preventScroll: true });
    store.focus.value = null;
  }, [wantsFocus]);

  const send = async () => {
    const typed = readDraft(key);
    if (isSending.current || !(typed.trim() || images.length)) return;
    if (typed.length > MAX_QUESTION)
      return say(t("tooLong", MAX_QUESTION.toLocaleString()), { isError: true });
    isSending.current = true;
    try {
      const sent = await store.ask<Sent | null>(pane.id, typed, images);
      // Only now, and only what was sent: until the kernel has it, this is the one copy.
      const now = readDraft(key);
      if (now.startsWith(typed)) writeDraft(key, now.slice(typed.length));
      setImages((now) => now.filter((image) => !images.includes(image)));
      pane.sent.value++;
      if (sent?.markdown) download(title || kind, sent.markdown);
      if (sent?.said) say(sent.said);
      if (sent?.opened) store.showTab(sent.opened);
    } finally {
      isSending.current = false;
    }
  };

  const onKeyDown = (event: KeyboardEvent) => {
    // Safari ends the composition before it reports the Enter that confirmed it.
    if (event.isComposing || event.keyCode === 229) return;
    if (completions.takeKey(event)) event.stopPropagation();
    else if (event.key === "Enter" && !event.shiftKey) attempt(send());
    else if (event.key === "Escape" && text.trim() === "/btw") writeDraft(key, "");
    else if (event.key === "Escape" && onEscape) onEscape();
    else return;
    event.preventDefault();
  };

  const attach = async (event: Event, files: FileList | undefined) => {
    if (!files?.length) return;
    event.preventDefault();
    event.stopPropagation();
    const isTooLarge = [...files].some((file) => file.size > MAX_IMAGE_MEGABYTES * 1e6);
    const read = isTooLarge ? [undefined] : await Promise.all([...files].map(readImage));
    const added = read.filter((image) => image !== undefined);
    if (read.includes(undefined) || !fitsInMessage([...images, ...added]))
      say(t("badImages", MAX_IMAGE_MEGABYTES), { isError: true });
    else setImages((now) => [...now, ...added]);
  };

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: pasting does the same from the keyboard
    <div
      class="dsh-composer"
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => attach(event, event.dataTransfer?.files)}
    >
      {completions.list}
      {images.length > 0 && (
        <div class="dsh-row">
          {images.map((image, at) => (
            <button
              key={at}
              type="button"
              class="dsh-thumbnail"
              title={t("removeImage")}
              onClick={() => setImages(images.toSpliced(at, 1))}
            >
              <img src={`data:${image.mediaType};base64,${image.data}`} alt={t("removeImage")} />
            </button>
          ))}
        </div>
      )}
      {/* A hidden copy of the text gives the box its height, with no measuring. */}
      <div class="dsh-grow" data-text={text.slice(0, 4000)}>
        <textarea
          ref={box}
          rows={1}
          value={text}
          aria-label={t("message")}
          placeholder={t(kind === "main" ? "placeholderMain" : "placeholderSide")}
          {...completions.attributes}
          onKeyDown={onKeyDown}
          // Cells copied from a spreadsheet come as both text and a picture.
          onPaste={(event) =>
            event.clipboardData?.types.includes("text/plain") ||
            attach(event, event.clipboardData?.files)
          }
          onBlur={() => setCaret(0)}
          onInput={({ currentTarget }) => {
            writeDraft(key, currentTarget.value);
            setCaret(currentTarget.selectionEnd);
          }}
        />
      </div>
      <div class="dsh-toolbar">
        <Pickers pane={pane} />
        {surface?.hasNotebook && (
          <label class="dsh-toggle" title={t(surface.allowsContext ? "notebookBox" : "contextOff")}>
            <input
              type="checkbox"
              aria-label={t("notebookContext")}
              checked={store.seesNotebook(pane.id)}
              disabled={!surface.allowsContext}
              onChange={({ currentTarget }) =>
                attempt(store.chooseContext(pane.id, currentTarget.checked))
              }
            />
            {t("notebook")}
          </label>
        )}
        <button
          type="button"
          aria-label={t("commands")}
          title={t("commands")}
          onClick={() => type(text.startsWith("/") ? text : `/${text}`, 1)}
        >
          /
        </button>
        <span class="dsh-send">
          {canStop && (
            <button
              type="button"
              class="dsh-secondary"
              onClick={() => attempt(store.act("stop", { pane: pane.id }))}
            >
              {t("stop")}
            </button>
          )}
          <button type="button" class="dsh-primary" onClick={() => attempt(send())}>
            {t("send")}
          </button>
        </span>
      </div>
      <Usage pane={pane} />
    </div>
  );
}
