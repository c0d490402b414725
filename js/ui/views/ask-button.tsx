import { useEffect, useRef, useState } from "preact/hooks";
import { DomText } from "../anchors/dom-text";
import { describe } from "../anchors/quote";
import { useEnvironment } from "../environment";
import type { Anchor } from "../protocol";
import { t } from "../strings";

const WIDTH = 130;
const HEIGHT = 34;

/** Floats by a selection in a settled answer. It lies in the log, and so scrolls with the text. */
export function AskButton({ log }: { log: { current: HTMLElement | null } }) {
  const { store, attempt } = useEnvironment();
  const button = useRef<HTMLButtonElement>(null);
  const [offer, setOffer] = useState<{ anchor: Anchor; left: number; top: number }>();

  useEffect(() => {
    let isDragging = false;
    const update = () => setOffer(log.current && !isDragging ? offerIn(log.current) : undefined);
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    document.addEventListener("selectionchange", update, options);
    document.addEventListener(
      "pointerdown",
      ({ target, pointerType }) => {
        isDragging = pointerType === "mouse" && target !== button.current;
      },
      options,
    );
    for (const released of ["pointerup", "pointercancel"]) {
      document.addEventListener(
        released,
        () => {
          isDragging = false;
          update();
        },
        options,
      );
    }
    document.addEventListener(
      "keydown",
      (event) => {
        if (
          event.key !== "Tab" ||
          event.shiftKey ||
          !button.current ||
          event.target === button.current
        )
          return;
        event.preventDefault();
        button.current.focus({ preventScroll: true });
      },
      options,
    );
    return () => listening.abort();
  }, []);

  if (!offer) return null;
  const ask = () => {
    // The browser reports a change of selection late, so quick keys can outrun the offer.
    const { anchor } = (log.current && offerIn(log.current)) ?? offer;
    attempt(store.openDraft(anchor).opened);
    getSelection()?.removeAllRanges();
    setOffer(undefined);
  };
  return (
    <button
      ref={button}
      type="button"
      class="dsh-ask"
      style={{ left: `${offer.left}px`, top: `${offer.top}px` }}
      onMouseDown={(event) => event.preventDefault()}
      onClick={ask}
    >
      {t("askAboutThis")}
    </button>
  );
}

function offerIn(log: HTMLElement) {
  const selection = getSelection();
  if (selection?.type !== "Range" || !log.contains(selection.anchorNode)) return undefined;
  const range = selection.getRangeAt(0);
  for (const answer of log.querySelectorAll<HTMLElement>("[data-answer]")) {
    if (!range.intersectsNode(answer)) continue;
    const shown = new DomText(answer);
    const span = shown.spanOf(range);
    const anchor = span && describe(shown.text, span);
    const end = anchor && [...(shown.rangeOf(span)?.getClientRects() ?? [])].at(-1);
    if (!anchor || !end) continue;
    const frame = log.getBoundingClientRect();
    const below = end.bottom + HEIGHT <= frame.bottom ? end.bottom + 4 : end.top - HEIGHT;
    return {
      anchor: { ...anchor, messageId: answer.dataset.answer },
      left: Math.max(4, Math.min(end.right - frame.left - WIDTH / 2, log.clientWidth - WIDTH)),
      top: Math.max(0, Math.min(below, frame.bottom - HEIGHT) - frame.top + log.scrollTop),
    };
  }
  return undefined;
}
