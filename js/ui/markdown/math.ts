import type { MarkdownIt, StateBlock, StateInline } from "markdown-it";

const CLOSERS: Record<string, string> = { $$: "$$", "\\[": "\\]", "\\(": "\\)" };
// Pandoc's rule, which leaves prices alone: no space inside the dollars, and no digit after them.
const DOLLARS = /\$(?![\s$])((?:\\.|[^$\\`]){1,2000})(?<!\s)\$(?!\d)/sy;

function inlineMath(state: StateInline, silent: boolean): boolean {
  const { src, pos, posMax } = state;
  if (src[pos] !== "$" && src[pos] !== "\\") return false;
  const opener = src.slice(pos, pos + 2);
  const closer = CLOSERS[opener];
  let tex: string | undefined;
  let end = 0;
  if (closer) {
    const close = src.indexOf(closer, pos + 2);
    if (close > pos + 2) [tex, end] = [src.slice(pos + 2, close), close + 2];
  } else {
    DOLLARS.lastIndex = pos;
    [tex, end] = [DOLLARS.exec(src)?.[1], DOLLARS.lastIndex];
  }
  if (!tex || end > posMax) return false;
  if (!silent)
    state.push(closer && opener !== "\\(" ? "math_display" : "math", "", 0).content = tex;
  state.pos = end;
  return true;
}

/** Claims its lines before other rules can read `- x` as a list or `=` as a heading. */
function blockMath(state: StateBlock, first: number, limit: number, silent: boolean): boolean {
  const line = (n: number) =>
    state.src.slice((state.bMarks[n] ?? 0) + (state.tShift[n] ?? 0), state.eMarks[n]);
  const opening = line(first);
  const opener = opening.slice(0, 2);
  const closer = opener === "\\(" ? undefined : CLOSERS[opener];
  if (!closer || (state.sCount[first] ?? 0) - state.blkIndent >= 4) return false;
  if (opening.includes(closer, 2)) return false;
  if (silent) return true;
  let next = first + 1;
  let source = opening;
  while (next < limit && !state.isEmpty(next) && !source.includes(closer, 2)) {
    source += `\n${line(next++)}`;
  }
  state.push("paragraph_open", "p", 1).map = [first, next];
  Object.assign(state.push("inline", "", 0), { content: source, children: [] });
  state.push("paragraph_close", "p", -1);
  state.line = next;
  return true;
}

export function math(parser: MarkdownIt): void {
  parser.inline.ruler.before("escape", "math", inlineMath);
  parser.block.ruler.before("table", "math", blockMath, {
    alt: ["paragraph", "reference", "blockquote", "list"],
  });
}
