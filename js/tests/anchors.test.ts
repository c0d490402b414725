import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { describe, locate } from "../ui/anchors/quote";

fc.configureGlobal({ seed: 1, numRuns: 1000 });

const texts = fc.oneof(
  fc.string({ unit: "binary", size: "medium" }),
  fc.string({ unit: fc.constantFrom("a", "😀", " ", "é", "汉"), size: "large" }),
  fc.nat(60).map((count) => "loss fell; ".repeat(count)),
);

function anchorOf(text: string, exact: string, from = 0) {
  const start = text.indexOf(exact, from);
  const anchor = describe(text, { start, end: start + exact.length });
  assert.ok(anchor);
  return anchor;
}

test("any span of any text is found again, in code points, with no pair split", () => {
  fc.assert(
    fc.property(texts, fc.nat(), fc.nat(), (text, a, b) => {
      const [start = 0, end = 0] = [a, b].map((n) => n % (text.length + 1)).sort((x, y) => x - y);
      const anchor = describe(text, { start, end });
      if (!anchor) return assert.equal(text.slice(start, end).trim(), "");
      const { exact, prefix = "", suffix = "", start: position = 0 } = anchor;
      assert.ok([exact, prefix, suffix].every((part) => part.isWellFormed()));
      assert.equal([...text].slice(position, position + [...exact].length).join(""), exact);
      assert.equal(locate(text, anchor)?.start, [...text].slice(0, position).join("").length);
    }),
  );
});

test("only the selected one of several is found", () => {
  const text = "loss fell; loss fell; loss rose";
  assert.equal(locate(text, anchorOf(text, "loss", 5))?.start, 11);
});

test("a passage that is gone is not found in a lookalike", () => {
  const anchor = anchorOf("loss fell; loss fell; loss rose", "loss", 5);
  for (const edited of ["loss fell; gain fell; loss rose", "loss fell; loss rose", "the loss"]) {
    assert.equal(locate(edited, anchor), undefined);
  }
  assert.equal(locate("a mean of means", anchorOf("total = rows.mean()", "mean")), undefined);
  assert.equal(locate("x = cols.mean()", anchorOf("total = rows.mean()", "mean")), undefined);
});

test("a passage is followed through edits around it", () => {
  const anchor = anchorOf("total = rows.mean(axis=1)", "mean");
  assert.equal(locate("import x\n\ntotal = rows.mean(axis=0)", anchor)?.start, 23);
  assert.equal(locate("average = cols.mean(axis=1)", anchor)?.start, 15);
});

test("an anchor that Python made from the Markdown is found in the rendered text", () => {
  const anchor = {
    exact: "loss",
    prefix: "## Result\n\nThe **",
    suffix: "** fell, then loss rose.",
    start: 17,
  };
  assert.equal(locate("Result\nThe loss fell, then loss rose.\n", anchor)?.start, 11);
});
