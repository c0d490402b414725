import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../strings";

interface FormProps {
  submit(fields: Record<string, string>): Promise<unknown>;
  children: ComponentChildren;
}

/** Shows its own error, and keeps what was typed. */
export function Form({ submit, children }: FormProps) {
  const [error, setError] = useState("");
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    setError("");
    const fields = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement));
    submit(fields as Record<string, string>).catch((failure) => setError(failure.message));
  };
  return (
    <form class="dsh-form" onSubmit={onSubmit}>
      {children}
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
