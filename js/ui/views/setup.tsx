import { useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import { t } from "../strings";
import { Form, ignoreSecondClick } from "./form";
import { Providers } from "./providers";
import { ServerForm } from "./server-form";

/** The first-run card. With `done`, the same choices for a chat that already has a model. */
export function Setup({ done }: { done?: () => void }) {
  const { store, attempt, say } = useEnvironment();
  return (
    <section class="dsh-setup" aria-label={t("providers")} onClickCapture={ignoreSecondClick}>
      {!done && <strong>{t("setupTitle")}</strong>}
      <Providers done={done} />
      <ServerForm done={done} />
      <Form submit={() => store.act("start_demo").then(done)}>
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
