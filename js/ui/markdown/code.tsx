import { useMemo } from "preact/hooks";
import { useEnvironment } from "../environment";
import { t } from "../strings";
import { copyText } from "../transfer";
import { chunksOf, highlight } from "./highlight";

export function CodeBlock({ code, language }: { code: string; language: string }) {
  const { frontEnd, say, attempt } = useEnvironment();
  const copy = (done: string) => attempt(copyText(code).then(() => say(done)));
  const kind = ["markdown", "md"].includes(language) ? "markdown" : "code";
  const insert = () =>
    frontEnd.insertCell ? frontEnd.insertCell(code, kind) : copy(t("copiedInstead"));
  const replace = () => say(t(frontEnd.replaceCell?.(code, kind) ? "replaced" : "noCellToReplace"));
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
        {frontEnd.replaceCell && (
          <button type="button" onClick={replace}>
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
