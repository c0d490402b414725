/** Telling the reasoning from the answer, where a model writes both as text with `<think>` tags. */

import type { Quirks } from "./facts";

const OPEN = "<think>";
const CLOSE = "</think>";

type Kind = "text" | "reasoning";

/** More text of the open block, or the end of that block, which settles what kind it was. */
export type Piece = { add: string; kind: Kind } | { close: Kind };

export class ThinkingSplitter {
  /** In "untagged" no tag has come yet, and a closing one would make reasoning of all before it. */
  private state: "start" | "tagged" | "untagged" | "answer-start" | "answer" = "start";
  /** Text that may turn out to be the start of a tag. */
  private held = "";
  private untagged = "";

  constructor(private readonly quirks: Quirks) {}

  push(text: string): Piece[] {
    const all = this.held + text;
    this.held = "";
    switch (this.state) {
      case "start":
        return this.begin(all);
      case "answer-start":
        if (!all.trim()) return [];
        this.state = "answer";
        return this.push(all.replace(/^\s*\n|^ /, ""));
      case "answer":
        return [{ add: all, kind: "text" }];
      default:
        return this.seekClosingTag(all);
    }
  }

  end(): Piece[] {
    const kind = this.state === "tagged" ? "reasoning" : "text";
    const rest: Piece = {
      add: this.held,
      kind: this.state === "untagged" ? this.likelyKind : kind,
    };
    if (this.state === "untagged") this.quirks.startsThinking = false;
    return [rest, { close: kind }];
  }

  private get likelyKind(): Kind {
    return this.state === "tagged" || this.quirks.startsThinking ? "reasoning" : "text";
  }

  private begin(text: string): Piece[] {
    const start = text.trimStart();
    if (start.startsWith(OPEN)) {
      this.state = "tagged";
      return this.push(start.slice(OPEN.length));
    }
    if (OPEN.startsWith(start)) {
      this.held = text;
      return [];
    }
    this.state = "untagged";
    return this.push(text);
  }

  private seekClosingTag(text: string): Piece[] {
    const at = text.indexOf(CLOSE);
    if (at < 0) {
      const from = text.lastIndexOf("<");
      const safe = from >= 0 && CLOSE.startsWith(text.slice(from)) ? text.slice(0, from) : text;
      this.held = text.slice(safe.length);
      this.untagged += safe;
      return [{ add: safe, kind: this.likelyKind }];
    }
    const before: Piece = { add: text.slice(0, at), kind: this.likelyKind };
    if (this.state === "untagged") {
      // An answer may be about these tags. It then shows both, or shows one as code.
      const written = this.untagged + text.slice(0, at);
      if (written.includes(OPEN) || written.split("`").length % 2 === 0) {
        this.state = "answer";
        return this.push(text);
      }
      this.quirks.startsThinking = true;
    }
    this.state = "answer-start";
    return [before, { close: "reasoning" }, ...this.push(text.slice(at + CLOSE.length))];
  }
}
