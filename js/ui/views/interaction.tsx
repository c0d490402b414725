import { useEnvironment } from "../environment";
import { Markdown } from "../markdown";
import type { Interaction } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";
import { Arguments, Diff } from "./parts";

interface Props {
  pane: Pane;
  interaction: Interaction;
}

export function InteractionView(props: Props) {
  const { isPrompting, questions } = props.interaction;
  if (isPrompting) return <p class="dsh-attention">{t("answerInCell")}</p>;
  return questions.length ? <Questions {...props} /> : <Approval {...props} />;
}

function Approval({ pane, interaction: { id, tool, reason, diff, arguments: json } }: Props) {
  const { store, attempt } = useEnvironment();
  const decide = (allow: boolean) =>
    attempt(store.act("decide", { pane: pane.id, interaction: id, allow }));
  return (
    <fieldset class="dsh-interaction">
      <legend>{t("approval", tool)}</legend>
      <p>{reason}</p>
      <Arguments json={json} only={diff.length ? /path$|^replace_all$/ : undefined} />
      {diff.length > 0 && <Diff lines={diff} />}
      <div class="dsh-row">
        <button type="button" class="dsh-primary" onClick={() => decide(true)}>
          {t("allow")}
        </button>
        <button type="button" class="dsh-secondary" onClick={() => decide(false)}>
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
