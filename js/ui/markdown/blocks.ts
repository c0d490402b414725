import markdownIt, { type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import { math } from "./math";

// With HTML off, and views built from tokens, no text of the model's ever becomes markup.
const parser = markdownIt({ html: false, linkify: true }).use(cjkFriendly).use(math);
parser.linkify.set({ fuzzyLink: false });

const DEFINITION = /^[\s>*+\d.)-]*\[[^\]]+\]:/m;

/** The tokens of one top-level block. A finished block keeps its identity. */
export type Block = Token[];

function parse(source: string): Block[] {
  const blocks: Block[] = [];
  for (const token of parser.parse(source, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return blocks;
}

function offsetOfLine(text: string, line: number): number {
  const ends = /\r\n?|\n/g;
  for (let seen = 0; seen < line; seen++) ends.exec(text);
  return ends.lastIndex;
}

const linesIn = (text: string) => text.match(/\r\n?|\n/g)?.length ?? 0;
const startOf = (block?: Block) => block?.[0]?.map?.[0] ?? 0;

const NO_FENCE = { opening: "", code: "" };

/** Parses a growing text, going back no further than its last unfinished block or line of code. */
export class StreamParser {
  /** How much text the last read left open, and so the next must parse and draw again. */
  openLength = 0;
  private finished: Block[] = [];
  private finishedText = "";
  /** Of a code block that is still open: its first line, and its code within `finishedText`. */
  private fence = NO_FENCE;
  private hasDefinitions = false;

  /** The blocks of `text`, and how many of them can no longer change. */
  read(text: string, isComplete: boolean): { blocks: Block[]; finished: number } {
    // While it streams, text is only ever appended, and comparing all of it would cost O(n).
    const probe = isComplete ? this.finishedText : this.finishedText.slice(-64);
    if (!text.startsWith(probe, this.finishedText.length - probe.length)) this.reset();
    const { opening, code } = this.fence;
    const tail = opening + text.slice(this.finishedText.length);
    // A link's definition changes blocks both before and after it.
    this.hasDefinitions ||= tail.includes("]:") && DEFINITION.test(tail);
    if (isComplete && this.hasDefinitions) return { blocks: parse(text), finished: 0 };
    const open = parse(tail);
    const blocks = this.finished.concat(open);
    const first = open[0]?.[0];
    const finishedLines = this.finishBlocks(open, tail) || this.finishCode(open, tail);
    if (first && code) first.content = code + first.content;
    this.finishedText += tail.slice(opening.length, offsetOfLine(tail, finishedLines));
    this.openLength = text.length - this.finishedText.length;
    return { blocks, finished: this.finished.length };
  }

  /** Returns how many lines of `tail` that finishes. So does `finishCode`. */
  private finishBlocks(open: Block[], tail: string): number {
    // Its first two lines settle whether a block has begun: the second can make it a table.
    const lines = open.length > 1 ? linesIn(tail) : 0;
    const begun = open.findLastIndex((block) => startOf(block) + 2 <= lines);
    if (begun < 1) return 0;
    this.finished = this.finished.concat(open.slice(0, begun));
    this.fence = NO_FENCE;
    return startOf(open[begun]);
  }

  private finishCode([block]: Block[], tail: string): number {
    const token = block?.[0];
    // Not the last line, which may yet turn into the closing fence.
    const lines = token?.type === "fence" ? linesIn(token.content) - 1 : 0;
    if (!token || lines < 1) return 0;
    const firstLine = startOf(block) + 1;
    this.fence = {
      opening: tail.slice(0, offsetOfLine(tail, firstLine)).replace(/\r$/, "\n"),
      code: this.fence.code + token.content.slice(0, offsetOfLine(token.content, lines)),
    };
    return firstLine + lines;
  }

  private reset(): void {
    this.finished = [];
    this.finishedText = "";
    this.fence = NO_FENCE;
    this.hasDefinitions = false;
  }
}
