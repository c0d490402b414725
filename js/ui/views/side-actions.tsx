import { appendToDraft } from "../drafts";
import { useEnvironment } from "../environment";
import { ROOT, textOf } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { copyText } from "../transfer";

/** What can be done with any side conversation, once it has an answer. */
export function SideActions({ pane }: { pane: Pane }) {
  const { store, frontEnd, attempt, say } = useEnvironment();
  const { kind, status } = pane.state.value;
  const answer = pane.order.value
    .map((id) => pane.messages.get(id)?.peek())
    .findLast((message) => message?.role === "assistant" && textOf(message));
  if (status === "running" || pane.order.value.length === 0) return null;
  const act = <T,>(type: string) => store.act<T>(type, { pane: pane.id });

  const copy = async () => {
    await copyText(kind === "btw" && answer ? textOf(answer) : await act<string>("export"));
    say(t("copied"));
  };
  const sendToMain = (text: string) => {
    appendToDraft(store.surface.value?.draftKey ?? "", `${text.replace(/^/gm, "> ")}\n\n`);
    if (store.pane(ROOT).state.value.kind !== "main") {
      say(t("sentToMain"));
      frontEnd.showChat?.();
    } else if (store.drawer.value) {
      // In a narrow view the drawer covers the composer.
      attempt(store.closeDrawer());
    } else {
      store.showTab(null);
    }
  };
  const continueAsSide = async () => {
    await act("continue_as_side");
    store.showTab(pane.id);
  };

  const actions = [
    answer && ([t("copyAsMarkdown"), copy] as const),
    answer && ([t("sendToMain"), async () => sendToMain(textOf(answer))] as const),
    kind === "btw" && ([t("continueAsSide"), continueAsSide] as const),
    answer && kind !== "aside" && ([t("keepAsAside"), () => act<void>("keep")] as const),
  ];
  return (
    <div class="dsh-actions dsh-side-actions">
      {actions.map(
        (action) =>
          action && (
            <button key={action[0]} type="button" onClick={() => attempt(action[1]())}>
              {action[0]}
            </button>
          ),
      )}
    </div>
  );
}

export function MainNeedsAttention() {
  const { store } = useEnvironment();
  if (store.surface.value?.chatStatus !== "waiting") return null;
  return (
    <p class="dsh-attention" role="status">
      {t("mainNeedsYou")}
    </p>
  );
}
