import hljs from "highlight.js/lib/core";
import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import julia from "highlight.js/lib/languages/julia";
import latex from "highlight.js/lib/languages/latex";
import markdown from "highlight.js/lib/languages/markdown";
import python from "highlight.js/lib/languages/python";
import r from "highlight.js/lib/languages/r";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";

const languages = {
  bash,
  cpp,
  css,
  diff,
  dockerfile,
  go,
  ini,
  java,
  json,
  julia,
  latex,
  markdown,
  python,
  r,
  rust,
  sql,
  typescript,
  xml,
  yaml,
};
for (const [name, language] of Object.entries(languages)) hljs.registerLanguage(name, language);
hljs.registerAliases(["js", "jsx", "javascript"], { languageName: "typescript" });
hljs.registerAliases(["c"], { languageName: "cpp" });
hljs.registerAliases(["shell", "console"], { languageName: "bash" });
hljs.registerAliases(["python3", "pycon"], { languageName: "python" });

const CHUNK = 3000;
/** Some grammars take quadratic time on one very long line. */
const LONGEST_HIGHLIGHTED = 4 * CHUNK;

/** Escaped HTML, or nothing for a language that we do not have. */
export function highlight(code: string, language: string): string | undefined {
  if (!hljs.getLanguage(language) || code.length > LONGEST_HIGHLIGHTED) return undefined;
  return hljs.highlight(code, { language, ignoreIllegals: true }).value;
}

/**
 * Long code in pieces that are highlighted alone, so that a new line costs one piece. Each ends
 * before an unindented line that follows a blank one, where it can: rarely inside a string.
 */
export function chunksOf(code: string): string[] {
  const chunks = [];
  let start = 0;
  while (code.length - start > 2 * CHUNK) {
    const gap = code.slice(start + CHUNK, start + 2 * CHUNK).search(/\n\n\S/);
    const end = gap >= 0 ? start + CHUNK + gap + 2 : code.indexOf("\n", start + CHUNK) + 1;
    if (end === 0) break;
    chunks.push(code.slice(start, end));
    start = end;
  }
  return [...chunks, code.slice(start)];
}
