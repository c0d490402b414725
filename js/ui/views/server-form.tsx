import { useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import type { AddedModel } from "../protocol";
import { locale, t } from "../strings";
import { Form, reveal } from "./form";

/** Adds a model of an OpenAI-compatible server. With no model named, it first finds them. */
export function ServerForm({ done }: { done?: () => void }) {
  const { store, say } = useEnvironment();
  const [found, setFound] = useState<string[]>();
  const [model, setModel] = useState("");

  const submit = async ({ address, key, window, images }: Record<string, string>) => {
    if (!model.trim()) {
      const listed = await store.act<string[]>("list_server_models", { address, key });
      setFound(listed);
      if (listed.length === 1) setModel(listed[0] ?? "");
      return;
    }
    // What the user leaves open is asked of the server.
    const given = { window: window ? Number(window) : null, images: images ? true : null };
    const added = await store.act<AddedModel>("add_server", { address, key, model, ...given });
    say(
      t(
        added.isWindowAssumed ? "windowAssumed" : "windowKnown",
        model,
        added.window.toLocaleString(locale()),
      ),
    );
    done?.();
  };

  return (
    <Form submit={submit} progress={t(model.trim() ? "askingServer" : "findingModels")}>
      <label>
        {t("serverAddress")}
        <input
          type="text"
          name="address"
          placeholder="http://localhost:11434/v1"
          required
          onInput={() => setFound(undefined)}
        />
      </label>
      <label>
        {t("serverKey")}
        <input type="password" name="key" autocomplete="off" />
      </label>
      <label>
        {t("serverModel")}
        <input
          type="text"
          value={model}
          autocomplete="off"
          onInput={({ currentTarget }) => setModel(currentTarget.value)}
        />
      </label>
      {model.trim() && (
        <>
          <label>
            {t("contextWindow")}
            <input type="number" name="window" placeholder={t("fromServer")} />
          </label>
          <label class="dsh-toggle">
            <input type="checkbox" name="images" />
            {t("seesImages")}
          </label>
        </>
      )}
      <button type="submit" class={model.trim() ? "dsh-primary" : "dsh-secondary"}>
        {t(model.trim() ? "useModel" : "findModels")}
      </button>
      {found && !found.includes(model.trim()) ? (
        <Found all={found} typed={model.trim()} choose={setModel} />
      ) : (
        <p class="dsh-note">{t("serverNote")}</p>
      )}
    </Form>
  );
}

const SHOWN = 12;

function Found({
  all,
  typed,
  choose,
}: {
  all: string[];
  typed: string;
  choose(name: string): void;
}) {
  const names = all.filter((name) => name.toLowerCase().includes(typed.toLowerCase()));
  return (
    <div ref={reveal} class="dsh-actions dsh-found" role="status">
      {names.slice(0, SHOWN).map((name) => (
        <button key={name} type="button" class="dsh-chip" onClick={() => choose(name)}>
          {name}
        </button>
      ))}
      {names.length > SHOWN && (
        <span class="dsh-note">{t("moreModels", names.length - SHOWN)}</span>
      )}
      {all.length === 0 && <span class="dsh-note">{t("noneListed")}</span>}
    </div>
  );
}
