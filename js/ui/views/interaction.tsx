import { useEffect, useRef, useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import { Markdown } from "../markdown";
import type { Interaction } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { Diff, Plain } from "./parts";

/** An approval can appear under a pointer that was on its way to something else. */
const SEEN_AFTER_MS = 600;

interface Props {
  pane: Pane;
  interaction: Interaction;
}

export function InteractionView(props: Props) {
  const { isPrompting, questions } = props.interaction;
  if (isPrompting) return <p class="dsh-attention">{t("answerInCell")}</p>;
  return questions.length ? <Questions {...props} /> : <Approval {...props} />;
}

function Approval({ pane, interaction }: Props) {
  const { id, tool, reason, scope, diff, arguments: given } = interaction;
  const { store, attempt } = useEnvironment();
  const [isReady, setReady] = useState(false);
  const why = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setReady(true), SEEN_AFTER_MS);
    return () => clearTimeout(timer);
  }, []);
  const decide = (decision: object) => {
    setReady(false);
    const sent = store.act("decide", { pane: pane.id, interaction: id, ...decision });
    sent.catch(() => setReady(true));
    attempt(sent);
  };
  const reject = () => decide({ allow: false, reason: why.current?.value ?? "" });
  // The system counts the clicks of a double click, however slowly its user makes them.
  const allow = (lasting: boolean) => (event: MouseEvent) =>
    event.detail < 2 && decide({ allow: true, lasting });
  return (
    <fieldset class="dsh-interaction dsh-approval">
      <legend>{t("approval", tool)}</legend>
      <p>{reason}</p>
      {given && <Plain text={given} />}
      {diff.length > 0 && <Diff lines={diff} />}
      <div class="dsh-row">
        <button type="button" class="dsh-primary" disabled={!isReady} onClick={allow(false)}>
          {t("allow")}
        </button>
        {scope && (
          <button type="button" class="dsh-secondary" disabled={!isReady} onClick={allow(true)}>
            {t("allowForTurn")}
          </button>
        )}
      </div>
      {scope && <p class="dsh-note">{t("turnScope", scope)}</p>}
      <div class="dsh-row">
        <input
          ref={why}
          type="text"
          aria-label={t("rejectionReason")}
          placeholder={t("rejectionReason")}
          onKeyDown={({ key, isComposing }) =>
            key === "Enter" && !isComposing && isReady && reject()
          }
        />
        <button type="button" class="dsh-secondary" disabled={!isReady} onClick={reject}>
          {t("reject")}
        </button>
      </div>
    </fieldset>
  );
}

function Questions({ pane, interaction }: Props) {
  const { store, attempt } = useEnvironment();
  const answer = (form: FormData) => {
    const answers = interaction.questions.map(({ id }, at) => ({
      id,
      selected: form.getAll(`selected-${at}`),
      custom: form.get(`custom-${at}`) || undefined,
    }));
    attempt(store.act("answer", { pane: pane.id, interaction: interaction.id, answers }));
  };
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    answer(new FormData(event.currentTarget as HTMLFormElement));
  };
  return (
    <form class="dsh-interaction" onSubmit={submit}>
      {interaction.questions.map(({ id, question, detail, options, multiSelect }, at) => (
        <fieldset key={id}>
          <legend>{question}</legend>
          {detail && <Markdown text={detail} />}
          {options?.map(({ label, description }) => (
            <label key={label} class="dsh-option">
              <input
                type={multiSelect ? ("checkbox" as "radio") : "radio"}
                name={`selected-${at}`}
                value={label}
              />
              <span>
                {label} <span class="dsh-note">{description}</span>
              </span>
            </label>
          ))}
          <input
            type="text"
            name={`custom-${at}`}
            aria-label={t("otherAnswer")}
            placeholder={t("otherAnswer")}
          />
        </fieldset>
      ))}
      <div class="dsh-row">
        <button type="submit" class="dsh-primary">
          {t("answer")}
        </button>
        <button type="button" class="dsh-secondary" onClick={() => answer(new FormData())}>
          {t("skip")}
        </button>
      </div>
    </form>
  );
}
