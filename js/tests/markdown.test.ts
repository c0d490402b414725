import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import type { Token } from "markdown-it";
import { StreamParser } from "../ui/markdown/blocks";
import { chunksOf } from "../ui/markdown/highlight";

fc.configureGlobal({ seed: 1, numRuns: 400 });

const shape = (tokens: Token[]): unknown[] =>
  tokens.map((t) => [t.type, t.tag, t.hidden, t.attrs, t.children ? shape(t.children) : t.content]);
const whole = (text: string) => new StreamParser().read(text, true).blocks;
const inline = (text: string) =>
  whole(text)
    .flat()
    .flatMap((token) => token.children ?? []);
const contents = (text: string, type: string) =>
  inline(text).flatMap((token) => (token.type === type ? [token.content] : []));

const LINES = [
  ...[
    "",
    "",
    "",
    "words",
    "**bold** and `code`",
    "# Title",
    "===",
    "---",
    "> quote",
    "    indented",
  ],
  ...["- item", "  - nested", "1. one", "2. two", "- [x] task", "```", "```sh", "~~~", "  ```"],
  ...[
    "| a | b |",
    "|---|---|",
    "|---|x",
    "$$",
    "$$ x $$",
    "\\[",
    "\\] after",
    "- x",
    "$1 and $x$",
    "😀\r",
    "```\rx\r\ry",
  ],
];
const documents = fc
  .array(fc.constantFrom(...LINES), { maxLength: 30, size: "max" })
  .map((l) => l.join("\n"));

test("streamed Markdown equals the whole at every length", () => {
  fc.assert(
    fc.property(documents, fc.integer({ min: 1, max: 9 }), (text, step) => {
      const parser = new StreamParser();
      for (let length = 0; length < text.length + step; length += step) {
        const prefix = text.slice(0, length);
        assert.deepEqual(parser.read(prefix, false).blocks.map(shape), whole(prefix).map(shape));
      }
    }),
  );
});

test("a finished block keeps its identity to the end", () => {
  const parser = new StreamParser();
  const text = "one\n\ntwo\n\nthree\n\nfour";
  const [first] = parser.read(text.slice(0, 12), false).blocks;
  assert.equal(parser.read(text, true).blocks[0], first);
});

test("a line of code is parsed with its neighbours, however long the block has become", () => {
  const parser = new StreamParser();
  let text = "Here:\n\n```python\n";
  for (let line = 0; line < 500; line++) {
    text += `x = ${line}\n`;
    parser.read(text, false);
  }
  assert.ok(parser.openLength < 20);
  text += "```\n\nDone.";
  assert.deepEqual(parser.read(text, true).blocks.map(shape), whole(text).map(shape));
});

test("a link defined later works once the answer is complete", () => {
  const parser = new StreamParser();
  const text = "See [it].\n\nmore\n\nmore\n\n[it]: https://example.org\n";
  for (let length = 0; length <= text.length; length++) parser.read(text.slice(0, length), false);
  assert.equal(parser.read(text, true).blocks[0]?.[1]?.children?.[1]?.type, "link_open");
});

test("prices are not maths", () => {
  assert.deepEqual(contents("Plans cost $8 or $12, and $2k+1$ is odd.", "math"), ["2k+1"]);
  assert.deepEqual(contents("From $5-$10, or `$HOME` and `$PATH`, or \\$x\\$", "math"), []);
});

test("all four delimiters are maths, over several lines too", () => {
  assert.deepEqual(contents("\\(\\mu\\) and $a_1*b_2*c$", "math"), ["\\mu", "a_1*b_2*c"]);
  assert.deepEqual(contents("So:\n\\[\na\n- b\n=\n\\]\nand $$c$$", "math_display"), [
    "\na\n- b\n=\n",
    "c",
  ]);
});

test("an unclosed fence is literal code at every length", () => {
  const code = "echo $2 \\(a\\) **";
  const parser = new StreamParser();
  for (let length = 0; length <= code.length; length++) {
    const [block] = parser.read(`\`\`\`sh\n${code.slice(0, length)}`, false).blocks;
    assert.deepEqual(
      block?.map((t) => [t.type, t.content.trimEnd()]),
      [["fence", code.slice(0, length).trimEnd()]],
    );
  }
});

test("emphasis may touch Chinese and Japanese punctuation", () => {
  for (const text of ["这是**“重点”**内容", "**注意：**请看", "これは**「大事」**です"]) {
    assert.equal(contents(text, "strong_open").length, 1);
    assert.ok(!contents(text, "text").join("").includes("*"));
  }
});

test("code is cut into chunks that lose nothing and stay as they are", () => {
  const code = Array.from({ length: 2000 }, (_, n) =>
    n % 70 ? `    x = ${n}` : "\ndef f():",
  ).join("\n");
  const chunks = chunksOf(code);
  assert.equal(chunks.join(""), code);
  assert.ok(chunks.length > 4);
  assert.deepEqual(chunksOf(`${code}\nmore`).slice(0, 4), chunks.slice(0, 4));
});
