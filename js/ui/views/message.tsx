import { useEffect, useState } from "preact/hooks";
import { appendToDraft } from "../drafts";
import { useEnvironment } from "../environment";
import { Markdown } from "../markdown";
import { type Message, type Part, textOf } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { AnswerParts, AskableAnswer } from "./answer";
import { useDraftKey } from "./composer";
import { Fold, Picture, Plain } from "./parts";

interface Props {
  pane: Pane;
  message: Message;
}

/** The one view of a message, for every kind of conversation. */
export function MessageView({ pane, id, isLast }: { pane: Pane; id: string; isLast: boolean }) {
  const { isVisible } = useEnvironment();
  const signal = pane.messages.get(id);
  const message = isVisible.value ? signal?.value : signal?.peek();
  if (!message) return null;
  if (message.role === "user") return <Asked pane={pane} message={message} />;
  if (message.role === "notice") return <Notice pane={pane} message={message} isLast={isLast} />;
  if (pane.state.peek().kind === "main") return <AskableAnswer pane={pane} message={message} />;
  return (
    <article class="dsh-answer" aria-busy={message.state === "streaming"}>
      <AnswerParts pane={pane} message={message} />
    </article>
  );
}

function Parts({ pane, message, parts, as: Text }: Props & { parts: Part[]; as: typeof Plain }) {
  return parts.map((part, at) =>
    part.kind === "image" ? (
      <Picture key={at} pane={pane} message={message.id} image={part.image} />
    ) : (
      part.kind === "text" && <Text key={at} text={part.text} />
    ),
  );
}

const Bubble = ({ text }: { text: string }) => <div class="dsh-bubble">{text}</div>;

function Asked({ pane, message }: Props) {
  return (
    <article class="dsh-asked">
      <Parts pane={pane} message={message} parts={message.parts} as={Bubble} />
      {message.hasContext && <ContextChip pane={pane} message={message} />}
    </article>
  );
}

export function ContextChip(props: Props) {
  return (
    <>
      <Fold label={t("contextChip")}>
        <SentContext {...props} />
      </Fold>
      {props.message.lacksImage && <p class="dsh-attention">{t("imageLeftOut")}</p>}
    </>
  );
}

function SentContext({ pane, message }: Props) {
  const { store, attempt } = useEnvironment();
  const [parts, setParts] = useState<Part[]>();
  useEffect(() => {
    attempt(store.act<Part[]>("context_of", { pane: pane.id, message: message.id })).then(setParts);
  }, []);
  return <Parts pane={pane} message={message} parts={parts ?? []} as={Plain} />;
}

/** A message that is on its way, is queued, or could not be sent. */
export function Waiting({ pane, message }: Props) {
  const { store, attempt } = useEnvironment();
  const draftKey = useDraftKey(pane);
  const { kind } = pane.state.peek();
  const act = (type: string) => store.act(type, { pane: pane.id, message: message.id });
  const withdraw = () =>
    attempt(act("withdraw").then(() => appendToDraft(draftKey, textOf(message))));
  const { state } = message;
  const isQueued = state === "queued" || state === "steering";
  const canHasten = state === "queued" && kind !== "side";
  return (
    <article class={message.state === "sending" ? "dsh-asked" : "dsh-asked dsh-held"}>
      {kind !== "btw" && <Bubble text={textOf(message) || t("image")} />}
      {message.state !== "sending" && (
        <div
          class={message.error ? "dsh-actions dsh-problem" : "dsh-actions"}
          role={message.error ? "alert" : undefined}
        >
          <span>{isQueued ? t(state) : `${t("notSent")} ${message.error ?? ""}`}</span>
          {(canHasten || !isQueued) && (
            <button type="button" onClick={() => attempt(act(isQueued ? "steer" : "retry"))}>
              {t(isQueued ? "steer" : "retry")}
            </button>
          )}
          {kind !== "btw" && (
            <button type="button" onClick={withdraw}>
              {t("withdraw")}
            </button>
          )}
        </div>
      )}
    </article>
  );
}

function Notice({ pane, message, isLast }: Props & { isLast: boolean }) {
  const { store, attempt } = useEnvironment();
  const text = textOf(message);
  const retry = () => attempt(store.act("retry", { pane: pane.id, message: message.id }));
  switch (message.notice) {
    case "error":
      return (
        <div class="dsh-actions dsh-problem" role={isLast ? "alert" : undefined}>
          <span>{text}</span>
          {isLast && (
            <button type="button" onClick={retry}>
              {t("retry")}
            </button>
          )}
        </div>
      );
    case "compaction":
    case "retry":
      return (
        <Fold
          label={t(message.notice === "retry" ? "retried" : "compacted")}
          hint={text.slice(0, 200)}
        >
          {message.notice === "retry" ? <Plain text={text} /> : <Markdown text={text} />}
        </Fold>
      );
    case "stopped":
    case "truncated":
    case "no-tools":
    case "left-out":
    case "server-dropped":
      return <p class="dsh-note">{t(message.notice)}</p>;
    default:
      return <p class="dsh-note">{text}</p>;
  }
}
