import { useEffect, useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import type { Provider } from "../protocol";
import { t } from "../strings";
import { Form } from "./form";

const FIRST = "deepseek-official";
const SECRET_SETTING = /KEY|TOKEN/;

/** The providers that are set up, those that the kernel has a key for, and a search of the rest. */
export function Providers({ done }: { done?: () => void }) {
  const { store, attempt, say } = useEnvironment();
  const [providers, setProviders] = useState<Provider[]>([]);
  const [chosenId, setChosenId] = useState(FIRST);
  const [search, setSearch] = useState("");
  const models = store.surface.value?.models ?? [];
  const load = () => attempt(store.act<Provider[]>("list_providers").then(setProviders));
  useEffect(() => void load(), [models]);

  const add = async ({ id, name }: Provider, details: object) => {
    await store.act("add_provider", { provider: id, ...details });
    say(t("providerSaved", name));
    done?.();
  };
  const catalogue = providers.filter(({ isServer }) => !isServer);
  const matching = (text: string) =>
    catalogue.filter(({ id, name }) =>
      `${id} ${name}`.toLowerCase().includes(text.trim().toLowerCase()),
    );
  const chosen = providers.find(({ id }) => id === chosenId);
  const onSearch = (text: string) => {
    setSearch(text);
    setChosenId(matching(text)[0]?.id ?? "");
  };

  return (
    <div class="dsh-providers">
      {providers
        .filter(({ isAdded }) => isAdded)
        .map(({ id, name, isRemovable }) => {
          const own = models.filter(({ providerId }) => providerId === id);
          return (
            <div key={id} class="dsh-actions">
              <span>
                {name}:{" "}
                <span class="dsh-note">
                  {own.length > 3
                    ? t("modelCount", own.length)
                    : own.map((model) => model.name).join(", ")}
                </span>
              </span>
              <button
                type="button"
                aria-label={t("replaceKeyOf", name)}
                onClick={() => setChosenId(id)}
              >
                {t("replaceKey")}
              </button>
              {isRemovable && (
                <button
                  type="button"
                  aria-label={t("removeProvider", name)}
                  onClick={() => attempt(store.act("remove_provider", { provider: id }).then(load))}
                >
                  {t("remove")}
                </button>
              )}
            </div>
          );
        })}
      {catalogue
        .filter(({ offer, isAdded }) => offer && !isAdded)
        .map((provider) => (
          <Form key={provider.id} submit={() => add(provider, { offered: true })}>
            <button type="submit" class="dsh-secondary">
              {t("useOffered", provider.name, provider.offer ?? "")}
            </button>
          </Form>
        ))}
      <input
        type="search"
        aria-label={t("searchProviders")}
        placeholder={t("searchProviders")}
        onInput={({ currentTarget }) => onSearch(currentTarget.value)}
      />
      <select
        size={4}
        aria-label={t("provider")}
        value={chosenId}
        onChange={({ currentTarget }) => setChosenId(currentTarget.value)}
      >
        {matching(search).map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
      {chosen && (
        <ProviderForm key={chosen.id} provider={chosen} add={(details) => add(chosen, details)} />
      )}
      {search && !chosen && <p class="dsh-note">{t("noProviders")}</p>}
    </div>
  );
}

function ProviderForm({
  provider,
  add,
}: {
  provider: Provider;
  add(details: object): Promise<void>;
}) {
  const { name, isAdded, isKeyOptional, takesUrl, url, settings } = provider;
  return (
    <Form submit={({ key, address, ...rest }) => add({ key, address, settings: rest })}>
      <label>
        {t("providerKey", name)}
        <input
          type="password"
          name="key"
          autocomplete="off"
          required={!(isAdded || isKeyOptional)}
        />
      </label>
      {takesUrl && (
        <label>
          {t("providerAddress")}
          <input type="text" name="address" defaultValue={url} />
        </label>
      )}
      {settings.map((setting) => (
        <label key={setting}>
          {setting}
          <input
            type={SECRET_SETTING.test(setting) ? ("password" as "text") : "text"}
            name={setting}
            autocomplete="off"
          />
        </label>
      ))}
      <button type="submit" class="dsh-primary">
        {t("saveKey")}
      </button>
      <p class="dsh-note">{t(isKeyOptional ? "cloudNote" : "keyNote")}</p>
    </Form>
  );
}
