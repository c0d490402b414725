import { useComputed } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { DomText } from "../anchors/dom-text";
import { Highlights } from "../anchors/highlights";
import { whole } from "../anchors/quote";
import { useEnvironment } from "../environment";
import { Markdown } from "../markdown";
import { type AsideEntry, type Message, textOf } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { copyText } from "../transfer";
import { Fold, Picture, Tool } from "./parts";

interface Props {
  pane: Pane;
  message: Message;
}

export function AnswerParts({ pane, message }: Props) {
  return message.parts.map((part, at) => {
    const isStreaming = message.state === "streaming";
    switch (part.kind) {
      case "text":
        return <Markdown key={at} text={part.text} isStreaming={isStreaming} />;
      case "reasoning":
        return (
          <Fold key={at} label={t("reasoning")} hint={isStreaming ? part.text.slice(-90) : ""}>
            <Markdown text={part.text} isStreaming={isStreaming} />
          </Fold>
        );
      case "image":
        return <Picture key={at} pane={pane} message={message.id} image={part.image} />;
      default:
        return <Tool key={at} pane={pane} message={message.id} tool={part} />;
    }
  });
}

/** An answer in the main chat: it can be asked about, and shows the asides that it has. */
export function AskableAnswer({ pane, message }: Props) {
  const { store, attempt, say } = useEnvironment();
  const body = useRef<HTMLDivElement>(null);
  const { highlights, marked } = useHighlights(body, message);
  const text = message.state === "streaming" ? "" : textOf(message);

  const openClicked = (event: MouseEvent) => {
    const aside = getSelection()?.isCollapsed && highlights.current?.at(event);
    if (aside && !(event.target as Element).closest("a, button")) attempt(store.openAside(aside));
  };
  const askAboutAll = () =>
    attempt(store.openDraft({ ...whole(text), messageId: message.id }).opened);

  return (
    <article
      class={marked.length ? "dsh-answer dsh-marked" : "dsh-answer"}
      aria-busy={message.state === "streaming"}
    >
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the rail opens the same asides by keyboard */}
      <div
        ref={body}
        data-answer={text ? message.id : undefined}
        tabIndex={text ? 0 : undefined}
        onClick={openClicked}
        onKeyDown={selectWithArrows}
      >
        <AnswerParts pane={pane} message={message} />
      </div>
      {text && (
        <div class="dsh-actions">
          <button
            type="button"
            aria-label={t("askAboutMessage")}
            title={t("askAboutMessage")}
            onClick={askAboutAll}
          >
            💬
          </button>
          <button
            type="button"
            onClick={() => attempt(copyText(text).then(() => say(t("copied"))))}
          >
            {t("copyAsMarkdown")}
          </button>
          {marked.map(({ id, title }) => (
            <button
              key={id}
              type="button"
              class="dsh-mark"
              aria-label={t("openAside", title)}
              onClick={() => attempt(store.openAside(id))}
            >
              {title}
            </button>
          ))}
        </div>
      )}
    </article>
  );
}

function useHighlights(body: { current: HTMLElement | null }, message: Message) {
  const { store } = useEnvironment();
  const highlights = useRef<Highlights | undefined>(undefined);
  const [marked, setMarked] = useState<AsideEntry[]>([]);
  // As a string, so that a change elsewhere on the rail does not paint this message again.
  const wanted = useComputed(() => {
    const open = store.drawer.value;
    const here = store.asidesWithDraft().filter((aside) => aside.anchor.messageId === message.id);
    return here.length
      ? JSON.stringify([here, here.some(({ id }) => id === open) ? open : null])
      : "";
  }).value;

  useLayoutEffect(() => {
    if (!wanted || !body.current) return marked.length ? setMarked([]) : undefined;
    const [asides, open]: [AsideEntry[], string | null] = JSON.parse(wanted);
    const painted = new Highlights(new DomText(body.current), asides, open);
    highlights.current = painted;
    setMarked(asides.filter(({ id, title }) => title && painted.unpainted.includes(id)));
    return () => {
      painted.clear();
      highlights.current = undefined;
    };
  }, [wanted, message]);

  const revealed = useComputed(() => {
    const asked = store.revealed.value;
    const aside = store.surface.peek()?.asides.find(({ id }) => id === asked?.aside);
    return aside?.anchor.messageId === message.id ? asked : null;
  }).value;
  useEffect(() => {
    const log = body.current?.closest(".dsh-log");
    const target = revealed && (highlights.current?.rangeOf(revealed.aside) ?? body.current);
    if (!log || !target) return;
    const middle = (box: DOMRect) => box.top + Math.min(box.height, log.clientHeight) / 2;
    log.scrollTop += middle(target.getBoundingClientRect()) - middle(log.getBoundingClientRect());
  }, [revealed]);

  return { highlights, marked };
}

/** Left and Right select a word, and with Shift more. A page has no caret to do it with. */
function selectWithArrows(event: KeyboardEvent): void {
  const answer = event.currentTarget as HTMLElement;
  const selection = getSelection();
  const direction = { ArrowRight: "forward", ArrowLeft: "backward" }[event.key];
  if (!selection || !direction || event.target !== answer || event.altKey) return;
  event.preventDefault();
  if (!answer.contains(selection.anchorNode)) selection.collapse(answer, 0);
  else if (!event.shiftKey)
    selection[direction === "forward" ? "collapseToEnd" : "collapseToStart"]();
  selection.modify("extend", direction, "word");
}
