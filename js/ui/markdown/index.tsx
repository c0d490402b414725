import { Fragment, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Block, StreamParser } from "./blocks";
import { render } from "./render";

/** Blocks are drawn in groups, so that a frame's work does not grow with the answer. */
const GROUP = 12;

export function Markdown({ text, isStreaming = false }: { text: string; isStreaming?: boolean }) {
  const [parser] = useState(() => new StreamParser());
  // Preact passes over a view that it has seen before, and so leaves its DOM and a selection alone.
  const [views] = useState(() => new WeakMap<Block, VNode>());
  const [groups] = useState(() => new WeakMap<Block, VNode>());

  return useMemo(() => {
    const { blocks, finished } = parser.read(text, !isStreaming);
    const viewOf = (block: Block) => {
      const view = views.get(block) ?? <Fragment>{render(block)}</Fragment>;
      views.set(block, view);
      return view;
    };
    const children = [];
    for (let start = 0; start < blocks.length; start += GROUP) {
      const last = start + GROUP <= finished ? blocks[start + GROUP - 1] : undefined;
      const group = (last && groups.get(last)) ?? (
        <div class={last && "dsh-finished"}>{blocks.slice(start, start + GROUP).map(viewOf)}</div>
      );
      if (last) groups.set(last, group);
      children.push(group);
    }
    return <div class="dsh-markdown">{children}</div>;
  }, [text, isStreaming]);
}
