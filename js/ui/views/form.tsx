import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../strings";

interface FormProps {
  submit(fields: Record<string, string>): Promise<unknown>;
  /** What to say while a submission is under way, if that can take a while. */
  progress?: string;
  children: ComponentChildren;
}

/** Shows its own progress and error, keeps what was typed, and is submitted once at a time. */
export function Form({ submit, progress, children }: FormProps) {
  const [error, setError] = useState("");
  const isBusy = useSignal(false);
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    if (isBusy.value) return;
    isBusy.value = true;
    setError("");
    const fields = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement));
    submit(fields as Record<string, string>)
      .catch((failure) => setError(failure.message))
      .finally(() => {
        isBusy.value = false;
      });
  };
  return (
    <form class="dsh-form" aria-busy={isBusy.value} onSubmit={onSubmit}>
      {children}
      {isBusy.value && progress && (
        <p class="dsh-note" role="status">
          {progress}
        </p>
      )}
      {error && (
        <p class="dsh-problem" role="alert">
          {error}
        </p>
      )}
    </form>
  );
}

export function RenameForm({
  title,
  rename,
  done,
}: {
  title: string;
  rename(title: string): Promise<unknown>;
  done(): void;
}) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    input.current?.focus();
    input.current?.select();
  }, []);
  return (
    <Form submit={(fields) => rename(fields.title ?? "").then(done)}>
      <input
        ref={input}
        type="text"
        name="title"
        aria-label={t("title")}
        defaultValue={title}
        required
      />
      <button type="submit">{t("save")}</button>
      <button type="button" onClick={done}>
        {t("cancel")}
      </button>
    </Form>
  );
}
