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

/** A ref for what appears in answer to a click, often below the edge of a scrolling sheet. */
export const reveal = (element: HTMLElement | null): void =>
  element?.scrollIntoView({ block: "nearest" });

/** By the second click of a double click, another button may be under the pointer. */
export function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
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
      .catch((failure) => setError(failure.message || t("notConnected")))
      .finally(() => {
        isBusy.value = false;
      });
  };
  return (
    <form class="dsh-form" aria-busy={isBusy.value} onSubmit={onSubmit}>
      {children}
      {isBusy.value && progress && (
        <p ref={reveal} class="dsh-note dsh-busy" role="status">
          {progress}
        </p>
      )}
      {error && (
        <p ref={reveal} class="dsh-problem" role="alert">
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
