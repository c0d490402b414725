import { useEnvironment } from "../environment";
import { textOf } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { classes } from "./classes";
import { Composer } from "./composer";
import { ContextChip } from "./message";
import { Usage } from "./pickers";
import { useFollowing } from "./scrolling";
import { SideActions } from "./side-actions";
import { Messages } from "./transcript";

const LINE = 40;

function scrollTarget({ scrollTop, clientHeight, scrollHeight }: HTMLElement, key: string) {
  return {
    ArrowUp: scrollTop - LINE,
    ArrowDown: scrollTop + LINE,
    PageUp: scrollTop - clientHeight + LINE,
    PageDown: scrollTop + clientHeight - LINE,
    Home: 0,
    End: scrollHeight,
  }[key];
}

function useDismiss() {
  const { store, attempt } = useEnvironment();
  return (card: Pane) => {
    store.focus.value = card.state.value.above;
    attempt(store.act("close", { pane: card.id }));
  };
}

/** The `%btw` card. */
export function Card({ pane }: { pane: Pane }) {
  const dismiss = useDismiss();
  const { scroller } = useFollowing();
  const order = pane.order.value;
  // After a retry there are several turns, and only the last is of interest.
  const at = order.findLastIndex((id) => pane.messages.get(id)?.peek().role === "user");
  const asked = pane.messages.get(order[at] ?? "")?.value ?? pane.state.value.waiting[0];
  const question = asked ? textOf(asked) : "";
  const isSetup = pane.state.value.status === "setup";

  const onKeyDown = (event: KeyboardEvent) => {
    const isTyping = (event.target as Element).matches("input, select");
    const top =
      scroller.current && !isTyping ? scrollTarget(scroller.current, event.key) : undefined;
    if (event.key === "Escape" && !event.isComposing) dismiss(pane);
    else if (top !== undefined) scroller.current?.scrollTo({ top });
    else return;
    event.preventDefault();
  };

  return (
    <section class="dsh-card" aria-label={t("btw")} tabIndex={-1} onKeyDown={onKeyDown}>
      <div class="dsh-card-edge">
        <span class="dsh-card-question" title={question.slice(0, 2000)}>
          {question.slice(0, 500)}
        </span>
        <button
          type="button"
          aria-label={t("close")}
          aria-keyshortcuts="Escape"
          onClick={() => dismiss(pane)}
        >
          [Esc]
        </button>
      </div>
      <div
        ref={scroller}
        class={classes("dsh-card-body", isSetup && "dsh-unbounded")}
        tabIndex={0}
        aria-live="polite"
      >
        <div class="dsh-messages">
          <Messages pane={pane} ids={order.slice(at + 1)} />
        </div>
      </div>
      <div class="dsh-card-foot">
        <SideActions pane={pane} />
        <Usage pane={pane} />
        {asked?.hasContext && <ContextChip pane={pane} message={asked} />}
      </div>
    </section>
  );
}

/** A composer, and above it the card of a `/btw` that was typed there. */
export function ComposerWithCard({ pane }: { pane: Pane }) {
  const { store } = useEnvironment();
  const dismiss = useDismiss();
  const card = store.surface.value?.panes
    .map((id) => store.pane(id))
    .find(({ state }) => state.value.above === pane.id);
  return (
    <>
      {card && <Card key={card.id} pane={card} />}
      <Composer pane={pane} onEscape={card && (() => dismiss(card))} />
    </>
  );
}
