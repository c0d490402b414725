import { useEffect, useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import { type ChatEntry, ROOT } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { download } from "../transfer";
import { RenameForm } from "./form";
import { Setup } from "./setup";
import { Time } from "./time";

type Sheet = "rename" | "chats" | "providers";

export function ChatHeader({ pane }: { pane: Pane }) {
  const { store, attempt } = useEnvironment();
  const { title, exists, status } = pane.state.value;
  const [sheet, setSheet] = useState<Sheet>();
  const done = () => {
    setSheet(undefined);
    store.focus.value = ROOT;
  };
  const toggle = (name: Sheet) => (
    <button
      type="button"
      aria-expanded={sheet === name}
      onClick={() => setSheet(sheet === name ? undefined : name)}
    >
      {t(name)}
    </button>
  );
  const save = async () =>
    download(title || "chat", await store.act<string>("export", { pane: ROOT }));

  return (
    <>
      <header class="dsh-bar">
        {exists ? (
          <button
            type="button"
            class="dsh-title"
            title={t("rename")}
            onClick={() => setSheet("rename")}
          >
            {title || t("newChat")}
          </button>
        ) : (
          <span class="dsh-title">{t("newChat")}</span>
        )}
        {store.surface.value?.canSwitch && toggle("chats")}
        {exists && (
          <button type="button" onClick={() => attempt(save())}>
            {t("export")}
          </button>
        )}
        {status !== "setup" && toggle("providers")}
      </header>
      {sheet && (
        // biome-ignore lint/a11y/noStaticElementInteractions: it only hears Esc from its controls
        <div
          class="dsh-sheet"
          onKeyDown={({ key, isComposing }) => key === "Escape" && !isComposing && done()}
        >
          {sheet === "rename" && (
            <RenameForm
              title={title ?? ""}
              rename={(title) => store.act("rename_chat", { title })}
              done={done}
            />
          )}
          {sheet === "chats" && <ChatList done={done} />}
          {sheet === "providers" && <Setup done={done} />}
        </div>
      )}
    </>
  );
}

function ChatList({ done }: { done(): void }) {
  const { store, attempt } = useEnvironment();
  const [chats, setChats] = useState<ChatEntry[]>();
  const [filter, setFilter] = useState("");
  useEffect(() => void attempt(store.act<ChatEntry[]>("list_chats")).then(setChats), []);
  const matching = chats?.filter(({ title }) =>
    title.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  const go = (type: string, args = {}) => attempt(store.act(type, args).then(done));
  return (
    <section class="dsh-chats" aria-label={t("chats")}>
      <div class="dsh-row">
        <input
          type="search"
          aria-label={t("filterChats")}
          placeholder={t("filterChats")}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        <button type="button" class="dsh-secondary" onClick={() => go("new_chat")}>
          {t("newChat")}
        </button>
      </div>
      {matching?.map(({ id, title, updatedAt }) => (
        <button
          key={id}
          type="button"
          aria-current={id === store.surface.value?.chat}
          onClick={() => go("resume_chat", { chat: id })}
        >
          <span class="dsh-title">{title || id}</span>
          <Time at={updatedAt} />
        </button>
      ))}
      {matching?.length === 0 && <p class="dsh-note">{t("noChats")}</p>}
    </section>
  );
}
