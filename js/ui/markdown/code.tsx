import { useMemo } from "preact/hooks";
import { useEnvironment } from "../environment";
import { MASK } from "../protocol";
import { t } from "../strings";
import { copyText, MAX_QUESTION } from "../transfer";
import { chunksOf, highlight } from "./highlight";

export function CodeBlock({ code, language }: { code: string; language: string }) {
  const { store, frontEnd, say, attempt } = useEnvironment();
  const isMasked = code.includes(MASK);
  const caution = isMasked ? ` ${t("holdsMask", MASK)}` : "";
  const copy = (done: string) => attempt(copyText(code).then(() => say(done + caution)));
  const kind = ["markdown", "md"].includes(language) ? "markdown" : "code";
  const insert = () => {
    if (!frontEnd.insertCell) return void copy(t("copiedInstead"));
    frontEnd.insertCell(code, kind);
    if (isMasked) say(t("holdsMask", MASK));
  };
  const replace = async () => {
    const cell = frontEnd.cellToReplace?.(kind);
    if (!cell) return say(t("noCellToReplace"));
    // A message that is too large would close the kernel's socket.
    if (isMasked && cell.source.length > MAX_QUESTION) throw new Error(t("tooLongToRestore", MASK));
    const source = isMasked
      ? await store.act<string>("restore_secrets", { proposed: code, original: cell.source })
      : code;
    // An action has no result if its conversation was closed meanwhile.
    if (source === undefined) return;
    if (!cell.replace(source)) throw new Error(t("cellChanged"));
    say(t("replaced") + (source.includes(MASK) ? caution : ""));
  };
  const chunks = chunksOf(code);
  return (
    <div class="dsh-code">
      <div class="dsh-code-bar" data-chrome>
        <span>{language}</span>
        <button type="button" onClick={() => copy(t("copied"))}>
          {t("copy")}
        </button>
        <button type="button" onClick={insert}>
          {t("insertAsCell")}
        </button>
        {frontEnd.cellToReplace && (
          <button type="button" onClick={() => attempt(replace())}>
            {t("replaceCell")}
          </button>
        )}
      </div>
      <pre tabIndex={0}>
        <code class={chunks.length > 1 ? "dsh-chunked" : undefined}>
          {chunks.map((chunk, at) => (
            <Chunk key={at} code={chunk} language={language} />
          ))}
        </code>
      </pre>
    </div>
  );
}

function Chunk({ code, language }: { code: string; language: string }) {
  return useMemo(() => {
    const html = highlight(code, language);
    // The highlighter escapes the code.
    return html ? <span dangerouslySetInnerHTML={{ __html: html }} /> : <span>{code}</span>;
  }, [code, language]);
}
