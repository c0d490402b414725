/** Describing a span of a text so that it can be found again, and finding it. */

import type { Anchor } from "../protocol";

/** In UTF-16 units, as the DOM counts. An anchor counts code points, as Python does. */
export interface Span {
  start: number;
  end: number;
}

const CONTEXT = 32;

const splitsPair = (text: string, at: number) => (text.codePointAt(at - 1) ?? 0) > 0xffff;
const before = (text: string, at: number) =>
  [...text.slice(Math.max(0, at - 2 * CONTEXT - 1), at)].slice(-CONTEXT).join("");
const after = (text: string, at: number) =>
  [...text.slice(at, at + 2 * CONTEXT + 1)].slice(0, CONTEXT).join("");

function occurrences(text: string, exact: string): number[] {
  const found = [];
  for (let at = text.indexOf(exact); at >= 0; at = text.indexOf(exact, at + 1)) found.push(at);
  return found;
}

/** Nothing, if the span is only white space. */
export function describe(text: string, { start, end }: Span): Anchor | undefined {
  const from = start - Number(splitsPair(text, start));
  const selected = text.slice(from, end + Number(splitsPair(text, end)));
  const exact = selected.trim();
  if (!exact) return undefined;
  const at = from + selected.length - selected.trimStart().length;
  return {
    exact,
    prefix: before(text, at),
    suffix: after(text, at + exact.length),
    start: [...text.slice(0, at)].length,
    unique: text.indexOf(exact) === text.lastIndexOf(exact),
  };
}

// Only letters and digits are compared, since an anchor that Python made has Markdown's marks.
const letters = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, "");

/** Both are empty, or the shorter is not and the longer goes on from it. */
function agrees(a: string, b: string, side: "endsWith" | "startsWith"): boolean {
  const [short = "", long = ""] = [letters(a), letters(b)].sort((x, y) => x.length - y.length);
  return short === long || (short.length * 2 >= long.length && long[side](short));
}

/** Where the passage is now. Nothing, rather than a passage that only looks like it. */
export function locate(text: string, anchor: Anchor): Span | undefined {
  const { exact, prefix = "", suffix = "", start } = anchor;
  if (start === undefined || !exact) return undefined;
  const span = (at?: number) => (at === undefined ? at : { start: at, end: at + exact.length });
  const found = occurrences(text, exact);
  const same = found.filter(
    (at) => before(text, at) === prefix && after(text, at + exact.length) === suffix,
  );
  if (same.length === 1) return span(same[0]);
  if (same.length > 1) {
    const position = [...text].slice(0, start).join("").length;
    return span(same.find((at) => at === position));
  }
  const close = found.filter((at) => {
    const left = agrees(before(text, at), prefix, "endsWith");
    const right = agrees(after(text, at + exact.length), suffix, "startsWith");
    const isTheOnlyOne = anchor.unique && found.length === 1;
    return (
      (left && right) || (isTheOnlyOne && ((left && letters(prefix)) || (right && letters(suffix))))
    );
  });
  return span(close.length === 1 ? close[0] : undefined);
}

const LONGEST_WHOLE_QUOTE = 4000;

/** A whole message or output, of which the model needs only enough to know which is meant. */
export function whole(text: string): Anchor {
  const points = [...text.trim()];
  const half = LONGEST_WHOLE_QUOTE / 2;
  if (points.length > LONGEST_WHOLE_QUOTE) points.splice(half, points.length - 2 * half, " […] ");
  return { exact: points.join("") };
}
