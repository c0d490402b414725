import { useEnvironment } from "../environment";
import type { Pane } from "../store";
import { locale, t } from "../strings";

const PERMISSIONS = ["read-only", "workspace-write", "danger-full-access"] as const;
const AGENT_PRESETS = ["notebook", "standard"] as const;

interface PickerProps {
  label: string;
  value: string;
  options: { value: string; text: string; group?: string }[];
  pick(value: string): Promise<unknown>;
}

function Picker({ label, value, options, pick }: PickerProps) {
  const { attempt } = useEnvironment();
  const all = options.some((option) => option.value === value)
    ? options
    : [{ value, text: value }, ...options];
  const views = (group?: string) =>
    all
      .filter((option) => option.group === group)
      .map(({ value, text }) => (
        <option key={value} value={value}>
          {text}
        </option>
      ));
  const groups = [...new Set(all.flatMap((option) => option.group ?? []))];
  const onChange = ({ currentTarget: select }: { currentTarget: HTMLSelectElement }) => {
    const picked = pick(select.value);
    // It shows what the Host has, and never a choice that was refused.
    picked.catch(() => Object.assign(select, { value }));
    attempt(picked);
  };
  return (
    <select
      aria-label={label}
      title={`${label}: ${all.find((option) => option.value === value)?.text}`}
      value={value}
      onChange={onChange}
    >
      {views()}
      {groups.map((group) => (
        <optgroup key={group} label={group}>
          {views(group)}
        </optgroup>
      ))}
    </select>
  );
}

export function Pickers({ pane }: { pane: Pane }) {
  const { store } = useEnvironment();
  const { kind, model, effort, permission, agentPreset } = pane.state.value;
  const models = store.surface.value?.models ?? [];
  const current = models.find(({ key }) => key === model);
  const act = (type: string, args: object) => store.act(type, { pane: pane.id, ...args });
  return (
    <>
      {model && (
        <Picker
          label={t("model")}
          value={model}
          options={models.map(({ key, name, provider }) => ({
            value: key,
            text: name,
            group: provider,
          }))}
          pick={(key) => act("choose_model", { model: key })}
        />
      )}
      {current?.efforts.length ? (
        <Picker
          label={t("effort")}
          value={effort ?? current.defaultEffort ?? t("defaultEffort")}
          options={current.efforts.map((id) => ({ value: id, text: id }))}
          pick={(id) => act("choose_model", { effort: id })}
        />
      ) : null}
      {kind === "main" && permission && (
        <Picker
          label={t("permission")}
          value={permission}
          options={PERMISSIONS.map((id) => ({ value: id, text: t(id) }))}
          pick={(preset) => act("choose_permission", { preset })}
        />
      )}
      {agentPreset && (
        <Picker
          label={t("agentPreset")}
          value={agentPreset}
          options={AGENT_PRESETS.map((id) => ({ value: id, text: t(`${id}Preset`) }))}
          pick={(preset) => act("choose_agent_preset", { preset })}
        />
      )}
      {kind === "aside" && <span class="dsh-badge">{t("readOnly")}</span>}
    </>
  );
}

export function Usage({ pane }: { pane: Pane }) {
  const { kind, usage, contextTokens, contextWindow } = pane.state.value;
  if (usage.input === 0) return null;
  const percent = (part: number, all: number) => Math.floor((100 * part) / all);
  const total = (usage.input + usage.output).toLocaleString(locale(), { notation: "compact" });
  const parts = [t("usage", total, percent(usage.cached, usage.input))];
  if (contextWindow && kind !== "btw")
    parts.push(t("contextFull", percent(contextTokens, contextWindow)));
  return (
    <span class="dsh-usage" title={t("usageDetail", usage.input, usage.cached, usage.output)}>
      {parts.join(" · ")}
    </span>
  );
}
