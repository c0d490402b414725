import { locale } from "../strings";

const formats = new Map<string, Intl.DateTimeFormat>();

/** A clock time or a date, which unlike "5 minutes ago" needs no timer to stay true. */
export function Time({ at }: { at: number }) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const key = `${locale()} ${isToday}`;
  const format =
    formats.get(key) ??
    new Intl.DateTimeFormat(locale(), isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
  formats.set(key, format);
  return <time dateTime={date.toISOString()}>{format.format(date)}</time>;
}
