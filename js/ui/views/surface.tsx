import { useEnvironment } from "../environment";
import { ROOT, textOf } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { Card, ComposerWithCard } from "./card";
import { ChatHeader } from "./chat-header";
import { classes } from "./classes";
import { CloseButton, Drawer, SidePanel, useCloseThread } from "./panels";
import { Rail } from "./rail";
import { KeyConflict } from "./setup";
import { Transcript } from "./transcript";

/** The root conversation, and a tab for each side thread that was opened from it. */
export function SurfaceView() {
  const { store } = useEnvironment();
  const root = store.pane(ROOT);
  const threads = (store.surface.value?.panes ?? [])
    .map((id) => store.pane(id))
    .filter((pane) => pane !== root && pane.state.value.kind === "side");
  const front = threads.find(({ id }) => id === store.tab.value);
  const { kind, isExcerpt } = root.state.value;
  if (kind === "btw") return <Card pane={root} />;
  const isWhole = kind === "main" && !isExcerpt;
  const hasDrawer = kind === "main" && store.drawer.value !== null;
  return (
    <div class={classes("dsh-frame", isWhole && "dsh-whole", hasDrawer && "dsh-with-drawer")}>
      {threads.length > 0 && <Tabs threads={threads} front={front} />}
      <div class="dsh-page" hidden={Boolean(front)}>
        {kind === "main" ? (
          <Chat pane={root} />
        ) : kind === "side" ? (
          <SidePanel pane={root} />
        ) : (
          <Drawer pane={root} />
        )}
      </div>
      {front && <SidePanel key={front.id} pane={front} />}
    </div>
  );
}

function Chat({ pane }: { pane: Pane }) {
  const { store } = useEnvironment();
  const drawer = store.drawer.value;
  const { isExcerpt, conversation } = pane.state.value;
  return (
    <div class="dsh-chat">
      {!isExcerpt && <ChatHeader pane={pane} />}
      <KeyConflict />
      <Rail />
      <div class="dsh-columns">
        <div class="dsh-panel dsh-main">
          <Transcript key={conversation} pane={pane} empty={t("emptyMain")} />
          <ComposerWithCard pane={pane} />
        </div>
        {drawer && <Drawer key={drawer} pane={store.pane(drawer)} />}
      </div>
    </div>
  );
}

function Tabs({ threads, front }: { threads: Pane[]; front?: Pane }) {
  const { store } = useEnvironment();
  const close = useCloseThread();
  return (
    <div class="dsh-tabs">
      <button type="button" aria-current={!front} onClick={() => store.showTab(null)}>
        {t("chat")}
      </button>
      {threads.map((pane) => {
        const first = pane.messages.get(pane.order.value[0] ?? "")?.peek();
        const title = first ? textOf(first).slice(0, 60) : t("sideThread");
        return (
          <span key={pane.id}>
            <button
              type="button"
              class="dsh-title"
              aria-current={pane === front}
              onClick={() => store.showTab(pane.id)}
            >
              {title}
            </button>
            {pane !== front && (
              <CloseButton label={t("closeTab", title)} close={() => close(pane)} />
            )}
          </span>
        );
      })}
    </div>
  );
}
