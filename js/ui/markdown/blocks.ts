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

/** Parses a growing text, going back no further than its last unfinished block. */
export class StreamParser {
  private finished: Block[] = [];
  private finishedText = "";
  private hasDefinitions = false;

  /** The blocks of `text`, and how many of them can no longer change. */
  read(text: string, isComplete: boolean): { blocks: Block[]; finished: number } {
    // While it streams, text is only ever appended, and comparing all of it would cost O(n).
    const probe = isComplete ? this.finishedText : this.finishedText.slice(-64);
    if (!text.startsWith(probe, this.finishedText.length - probe.length)) this.reset();
    const tail = text.slice(this.finishedText.length);
    // A link's definition changes blocks both before and after it.
    this.hasDefinitions ||= tail.includes("]:") && DEFINITION.test(tail);
    if (isComplete && this.hasDefinitions) return { blocks: parse(text), finished: 0 };
    const open = parse(tail);
    // Its first two lines settle whether a block has begun: the second can make it a table.
    const lines = open.length > 1 ? (tail.match(/\r\n?|\n/g)?.length ?? 0) : 0;
    const startOf = (block?: Block) => block?.[0]?.map?.[0] ?? 0;
    const settled = Math.max(
      0,
      open.findLastIndex((block) => startOf(block) + 2 <= lines),
    );
    const blocks = this.finished.concat(open);
    this.finished = blocks.slice(0, this.finished.length + settled);
    if (settled) this.finishedText += tail.slice(0, offsetOfLine(tail, startOf(open[settled])));
    return { blocks, finished: this.finished.length };
  }

  private reset(): void {
    [this.finished, this.finishedText, this.hasDefinitions] = [[], "", false];
  }
}
