import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useEnvironment } from "../environment";
import type { Pane } from "../store";
import { t } from "../strings";
import { AskButton } from "./ask-button";
import { InteractionView } from "./interaction";
import { MessageView, Waiting } from "./message";
import { useFollowing } from "./scrolling";
import { Setup } from "./setup";

const LOAD_OLDER_WITHIN = 150;

/** `children` come before the messages; `empty` is what to say while there are none. */
export function Transcript({
  pane,
  empty,
  children,
}: {
  pane: Pane;
  empty?: string;
  children?: ComponentChildren;
}) {
  const { store, attempt } = useEnvironment();
  const { kind, status, waiting, hasOlder, isExcerpt } = pane.state.value;
  const order = pane.order.value;
  const { scroller, isAtEnd, toEnd } = useFollowing(order[0]);
  const isLoading = useRef(false);

  const showOlder = async () => {
    if (isLoading.current) return;
    isLoading.current = true;
    await attempt(store.act("show_older", { pane: pane.id }));
    isLoading.current = false;
  };
  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    if (hasOlder && currentTarget.scrollTop < LOAD_OLDER_WITHIN) showOlder();
  };
  const sent = pane.sent.value;
  useEffect(() => (sent ? toEnd() : undefined), [sent]);

  return (
    <div class="dsh-transcript">
      <div
        ref={scroller}
        class="dsh-log"
        role="log"
        aria-label={t("transcript")}
        tabIndex={0}
        onScroll={onScroll}
      >
        <div class="dsh-messages">
          {children}
          {(hasOlder || isExcerpt) && (
            <button
              type="button"
              class="dsh-older"
              onClick={
                hasOlder ? showOlder : () => attempt(store.act("show_all_turns", { pane: pane.id }))
              }
            >
              {t(hasOlder ? "showOlder" : "showWholeChat")}
            </button>
          )}
          {order.length + waiting.length === 0 && status === "idle" && empty && (
            <p class="dsh-empty">{empty}</p>
          )}
          <Messages pane={pane} ids={order} />
        </div>
        {kind === "main" && <AskButton log={scroller} />}
      </div>
      {!isAtEnd && (
        <button
          type="button"
          class="dsh-to-end"
          aria-label={t("toLatest")}
          title={t("toLatest")}
          onClick={toEnd}
        >
          ↓
        </button>
      )}
    </div>
  );
}

/** The messages, and after them whatever the conversation is doing or waiting for. */
export function Messages({ pane, ids }: { pane: Pane; ids: string[] }) {
  const { store, attempt } = useEnvironment();
  const { status, waiting, interactions, outage } = pane.state.value;
  const unsent = waiting.filter((message) => !ids.includes(message.id));
  const views = (state: (state: string) => boolean) =>
    unsent.filter((m) => state(m.state)).map((m) => <Waiting key={m.id} pane={pane} message={m} />);
  return (
    <>
      {ids.map((id, at) => (
        <MessageView key={id} pane={pane} id={id} isLast={at === ids.length - 1} />
      ))}
      {views((state) => state === "sending")}
      {interactions.map((each) => (
        <InteractionView key={each.id} pane={pane} interaction={each} />
      ))}
      {(status === "running" || status === "connecting") && (
        <p class="dsh-note dsh-busy">{t(status === "running" ? "working" : "connecting")}</p>
      )}
      {views((state) => state !== "sending")}
      {status === "setup" && <Setup />}
      {status === "offline" && !unsent.some((message) => message.error === outage) && (
        <div class="dsh-actions dsh-problem" role="alert">
          <span>{outage}</span>
          <button type="button" onClick={() => attempt(store.act("reconnect"))}>
            {t("reconnect")}
          </button>
        </div>
      )}
    </>
  );
}
