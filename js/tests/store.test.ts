import assert from "node:assert/strict";
import { test } from "node:test";
import { type Action, type Message, type Operation, textOf } from "../ui/protocol";
import { Store } from "../ui/store";

const answer = (text: string) => ({ id: "m", parts: [{ kind: "text", text }] }) as Message;
const reset = (n: number, text: string) => ({
  n,
  reset: true,
  ops: [["put", "root", answer(text)]] as Operation[],
});
const grow = (n: number, text: string) => ({
  n,
  ops: [["grow", "root", "m", 0, text]] as Operation[],
});

function start() {
  const sent: Action[] = [];
  const store = new Store((action) => sent.push(action), false);
  store.receive(reset(1, "a"));
  return {
    store,
    sent,
    text: () => textOf(store.pane("root").messages.get("m")?.value as Message),
  };
}

test("frames apply in order, and a repeat is ignored", () => {
  const { store, sent, text } = start();
  for (const frame of [grow(2, "b"), grow(2, "b"), grow(3, "c"), { n: 3 }]) store.receive(frame);
  assert.deepEqual([text(), sent], ["abc", []]);
});

test("a gap asks for everything once, and applies nothing meanwhile", () => {
  for (const sign of [grow(3, "c"), { n: 2 }]) {
    const { store, sent, text } = start();
    store.receive(sign);
    store.receive(grow(4, "d"));
    assert.deepEqual([text(), sent], ["a", [{ type: "sync" }]]);
    store.receive(reset(5, "abcd"));
    assert.equal(text(), "abcd");
  }
});

test("an action whose answer was lost is sent again under the same id", async () => {
  const { store, sent } = start();
  const result = store.act("stop");
  store.receive({ n: 2 });
  store.receive(reset(3, "a"));
  assert.deepEqual(sent[2], sent[0]);
  store.receive({ n: 4, ops: [["ack", String(sent[0]?.id), { value: 7 }]] });
  assert.equal(await result, 7);
});
