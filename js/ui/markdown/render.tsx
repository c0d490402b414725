import katex from "katex";
import type { Token } from "markdown-it";
import { type ComponentChild, h } from "preact";
import { useMemo, useState } from "preact/hooks";
import { t } from "../strings";
import { CodeBlock } from "./code";
import { FileLink, fileAt } from "./file-link";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const TASK = /^\[([ xX])\] /;
// Models break lines in table cells with this. It is the only HTML that we honour.
const LINE_BREAK = /<br ?\/?>/i;

interface Container {
  token: Token;
  children: ComponentChild[];
  isTask: boolean;
}

/** The view of a run of tokens. */
export function render(tokens: Token[]): ComponentChild[] {
  const root: ComponentChild[] = [];
  const open: Container[] = [];
  for (const [at, token] of tokens.entries()) {
    if (token.nesting > 0) {
      const isTask = token.type === "list_item_open" && taskMark(tokens[at + 2]) !== undefined;
      open.push({ token, children: [], isTask });
      continue;
    }
    const closed = token.nesting < 0 ? open.pop() : undefined;
    const startsTask = open.at(-2)?.isTask && open.at(-2)?.token === tokens[at - 2];
    const view = closed ? container(closed) : startsTask ? task(token) : leaf(token);
    (open.at(-1)?.children ?? root).push(view);
  }
  return root;
}

function container({ token, children, isTask }: Container): ComponentChild {
  const attribute = (name: string) => token.attrGet(name)?.toString();
  if (token.hidden) return children;
  if (isTask) return <li class="dsh-task">{children}</li>;
  switch (token.tag) {
    case "a": {
      const href = attribute("href") ?? "";
      const file = fileAt(href);
      if (file) return <FileLink {...file}>{children}</FileLink>;
      if (!SAFE_LINK.test(href)) return <span title={href}>{children}</span>;
      return (
        <a href={href} title={attribute("title")} target="_blank" rel="noopener noreferrer">
          {children}
        </a>
      );
    }
    case "table":
      return (
        <div class="dsh-table" tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    default:
      // The parser sets `style` only to align a column, and `start` only to number a list.
      return h(token.tag, { style: attribute("style"), start: attribute("start") }, children);
  }
}

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return render(token.children ?? []);
    case "fence":
    case "code_block": {
      const [language = ""] = token.info.trim().toLowerCase().split(/\s/);
      return <CodeBlock code={token.content.replace(/\n$/, "")} language={language} />;
    }
    case "code_inline":
      return <code>{token.content}</code>;
    case "math":
    case "math_display":
      return <Formula tex={token.content} isDisplay={token.type === "math_display"} />;
    case "image":
      return <RemoteImage source={String(token.attrGet("src"))} alt={token.content} />;
    case "softbreak":
      return "\n";
    case "hardbreak":
    case "hr":
      return h(token.tag, {});
    default:
      return LINE_BREAK.test(token.content)
        ? token.content.split(LINE_BREAK).map((line, at) => (at ? [h("br", {}), line] : line))
        : token.content;
  }
}

/** What is between the brackets, if the text begins as a task does. An escaped one does not. */
function taskMark(text?: Token): string | undefined {
  const first = text?.children?.[0];
  if (first?.type !== "text" || !TASK.test(first.content)) return undefined;
  return TASK.exec(text?.content ?? "")?.[1];
}

function task(text: Token): ComponentChild {
  const [first, ...rest] = text.children ?? [];
  const isDone = taskMark(text) !== " ";
  return (
    <>
      <input
        type="checkbox"
        disabled
        checked={isDone}
        aria-label={t(isDone ? "taskDone" : "taskOpen")}
      />
      {first?.content.replace(TASK, "")}
      {render(rest)}
    </>
  );
}

function Formula({ tex, isDisplay }: { tex: string; isDisplay: boolean }) {
  return useMemo(() => {
    const source = isDisplay ? `$$${tex}$$` : `$${tex}$`;
    try {
      // Untrusted, as KaTeX is by default, so that no command can link, fetch or set a class.
      const html = katex.renderToString(tex, {
        displayMode: isDisplay,
        maxSize: 20,
        strict: false,
      });
      // KaTeX escapes the source.
      return <span data-tex={source} dangerouslySetInnerHTML={{ __html: html }} />;
    } catch {
      return <code>{source}</code>;
    }
  }, [tex, isDisplay]);
}

/** An image's address can carry the conversation away, so nothing is fetched before a click. */
function RemoteImage({ source, alt }: { source: string; alt: string }) {
  const [allowed, allow] = useState("");
  const host = /^https?:\/\/(?:[^/?#]*@)?([^/?#]+)/i.exec(source)?.[1];
  if (source === allowed || source.startsWith("data:image/")) {
    return <img src={source} alt={alt} referrerpolicy="no-referrer" />;
  }
  if (!host) return <span title={source}>{alt || source}</span>;
  return (
    <button type="button" class="dsh-chip" title={source} data-chrome onClick={() => allow(source)}>
      {t("loadImage", host)}
      {alt && `: ${alt}`}
    </button>
  );
}
