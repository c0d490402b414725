import { useId, useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import type { AddedModel } from "../protocol";
import { locale, t } from "../strings";
import { Form } from "./form";

/** Adds a model of an OpenAI-compatible server. With no model named, it first finds them. */
export function ServerForm({ done }: { done?: () => void }) {
  const { store, say } = useEnvironment();
  const [found, setFound] = useState<string[]>();
  const [model, setModel] = useState("");
  const listId = useId();

  const submit = async ({ address, key, window, images }: Record<string, string>) => {
    if (!model.trim()) {
      const listed = await store.act<string[]>("list_server_models", { address, key });
      setFound(listed);
      // A browser shows only the suggestions that match what the box holds.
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
          list={listId}
          value={model}
          autocomplete="off"
          onInput={({ currentTarget }) => setModel(currentTarget.value)}
        />
      </label>
      <datalist id={listId}>
        {found?.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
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
      {found && !model.trim() ? (
        <Found names={found} choose={setModel} />
      ) : (
        <p class="dsh-note">{t("serverNote")}</p>
      )}
    </Form>
  );
}

const SHOWN = 12;

function Found({ names, choose }: { names: string[]; choose(name: string): void }) {
  return (
    <div class="dsh-actions dsh-found" role="status">
      {names.slice(0, SHOWN).map((name) => (
        <button key={name} type="button" onClick={() => choose(name)}>
          {name}
        </button>
      ))}
      {names.length > SHOWN && (
        <span class="dsh-note">{t("moreModels", names.length - SHOWN)}</span>
      )}
      {names.length === 0 && <span class="dsh-note">{t("noneListed")}</span>}
    </div>
  );
}
