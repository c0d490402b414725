import { useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import { t } from "../strings";
import { Form } from "./form";

type Found = Record<string, { window: number; images: boolean }>;

/** The first-run card. With `done`, the same choices for a chat that already has a model. */
export function Setup({ done }: { done?: () => void }) {
  const { store, attempt, say } = useEnvironment();
  const [found, setFound] = useState<Found>();
  const [model, setModel] = useState("");
  const choose = (type: string, args: object = {}) => store.act(type, args).then(done);

  const submitServer = async ({ address, key, window, images }: Record<string, string>) => {
    const details = { model, window: Number(window), images: Boolean(images) };
    if (found) {
      const isNewChat = await store.act<boolean>("add_server", { address, key, ...details });
      if (isNewChat) say(t("demoLeftBehind"));
      return done?.();
    }
    const listed = await store.act<Found>("discover_models", { address, key });
    setFound(listed);
    setModel(Object.keys(listed)[0] ?? "");
  };

  return (
    <section class="dsh-setup" aria-label={t("providers")}>
      {done ? <Configured /> : <strong>{t("setupTitle")}</strong>}
      <Form submit={({ key }) => choose("store_key", { key })}>
        <label>
          {t("deepseekKey")}
          <input type="password" name="key" autocomplete="off" required />
        </label>
        <button type="submit" class="dsh-primary">
          {t("saveKey")}
        </button>
        <p class="dsh-note">{t("keyNote")}</p>
      </Form>
      <Form submit={submitServer}>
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
        {found && (
          <>
            <label>
              {t("serverModel")}
              <select value={model} onChange={({ currentTarget }) => setModel(currentTarget.value)}>
                {Object.keys(found).map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
            <label>
              {t("contextWindow")}
              <input
                key={model}
                type="number"
                name="window"
                defaultValue={found[model]?.window}
                required
              />
            </label>
            <p class="dsh-note">{t("windowNote")}</p>
            <label class="dsh-toggle">
              <input
                key={model}
                type="checkbox"
                name="images"
                defaultChecked={found[model]?.images}
              />
              {t("seesImages")}
            </label>
          </>
        )}
        <button type="submit" class={found ? "dsh-primary" : "dsh-secondary"}>
          {t(found ? "useModel" : "findModels")}
        </button>
        <p class="dsh-note">{t("serverNote")}</p>
      </Form>
      <Form submit={() => choose("start_demo")}>
        <button type="submit" class="dsh-secondary">
          {t("demo")}
        </button>
        <p class="dsh-note">{t("demoNote")}</p>
      </Form>
      {done && (
        <button
          type="button"
          class="dsh-secondary"
          onClick={() => attempt(store.act("make_default").then(() => say(t("madeDefault"))))}
        >
          {t("makeDefault")}
        </button>
      )}
    </section>
  );
}

function Configured() {
  const { store, attempt } = useEnvironment();
  const models = store.surface.value?.models ?? [];
  const providers = new Map(models.map(({ provider, server }) => [server ?? provider, provider]));
  return (
    <div class="dsh-note">
      {[...providers].map(([id, name]) => {
        const own = models.filter(({ provider, server }) => (server ?? provider) === id);
        return (
          <div key={id}>
            {name}: {own.map((model) => model.name).join(", ")}{" "}
            {own[0]?.server && (
              <button
                type="button"
                class="dsh-secondary"
                aria-label={t("removeServer", name)}
                onClick={() => attempt(store.act("remove_server", { server: id }))}
              >
                {t("remove")}
              </button>
            )}
          </div>
        );
      })}
      {t("addAgain")}
    </div>
  );
}

export function KeyConflict() {
  const { store, attempt } = useEnvironment();
  const [isDismissed, setDismissed] = useState(false);
  const fixes = store.surface.value?.keyFixes ?? [];
  if (isDismissed || fixes.length === 0) return null;
  return (
    <div class="dsh-actions dsh-attention" role="status">
      <span>{t("keyConflict")}</span>
      {fixes.map((how) => (
        <button
          key={how}
          type="button"
          onClick={() => attempt(store.act("use_kernel_key", { how }))}
        >
          {t(how)}
        </button>
      ))}
      <button type="button" onClick={() => setDismissed(true)}>
        {t("cancel")}
      </button>
    </div>
  );
}
