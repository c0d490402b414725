import { useEffect, useRef, useState } from "preact/hooks";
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
  const [replacements, setReplacements] = useState(0);
  const root = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (replacements) root.current?.querySelector<HTMLElement>("[name=key]")?.focus();
  }, [replacements]);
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

  const replaceKey = (id: string) => {
    setSearch("");
    setChosenId(id);
    setReplacements(replacements + 1);
  };
  const remove = async (id: string, name: string) => {
    await store.act("remove_provider", { provider: id });
    say(t("providerRemoved", name));
    await load();
  };

  return (
    <div ref={root} class="dsh-providers">
      {providers
        .filter(({ isAdded }) => isAdded)
        .map(({ id, name, isRemovable }) => {
          const own = models.filter(({ providerId }) => providerId === id);
          return (
            <div key={id} class="dsh-actions dsh-added">
              <span>
                <strong>{name}</strong>{" "}
                <span class="dsh-note">
                  {own.length > 3
                    ? t("modelCount", own.length)
                    : own.map((model) => model.name).join(", ")}
                </span>
              </span>
              <button
                type="button"
                aria-label={t("replaceKeyOf", name)}
                onClick={() => replaceKey(id)}
              >
                {t("replaceKey")}
              </button>
              {isRemovable && (
                <button
                  type="button"
                  aria-label={t("removeProvider", name)}
                  onClick={() => attempt(remove(id, name))}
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
        value={search}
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
  // With nothing else to change, an empty key would only erase the stored one.
  const canKeepKey = isAdded && (takesUrl || settings.length > 0);
  return (
    <Form
      submit={({ key, address, ...rest }) => add({ key, address, settings: rest })}
      progress={t("saving")}
    >
      <label>
        {t("providerKey", name)}
        <input
          type="password"
          name="key"
          autocomplete="off"
          placeholder={canKeepKey ? t("keyKept") : undefined}
          required={!(canKeepKey || isKeyOptional)}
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
