import { Fragment, type VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Block, StreamParser } from "./blocks";
import { render } from "./render";

/** Blocks are drawn in groups of groups, so that a frame's work does not grow with the answer. */
const GROUP_SIZES = [192, 12, 1];
/** An open table or list is drawn whole each time, so the longer it is, the less often. */
const OPEN_CHARACTERS_PER_MS = 100;

export function Markdown({ text, isStreaming = false }: { text: string; isStreaming?: boolean }) {
  const [parser] = useState(() => new StreamParser());
  // Preact passes over a fragment that it has seen, and so leaves its DOM and a selection alone.
  const [views] = useState(() => GROUP_SIZES.map(() => new WeakMap<Block, VNode>()));
  const shown = useThrottled(text, isStreaming ? parser.openLength / OPEN_CHARACTERS_PER_MS : 0);

  return useMemo(() => {
    const { blocks, finished } = parser.read(shown, !isStreaming);

    const draw = (from: number, to: number, depth: number): VNode[] => {
      const size = GROUP_SIZES[depth] ?? 1;
      const drawn = [];
      for (let start = from; start < Math.min(to, blocks.length); start += size) {
        const last = start + size <= finished ? blocks[start + size - 1] : undefined;
        const view = (last && views[depth]?.get(last)) ?? (
          <Fragment>
            {size === 1 ? (
              render(blocks[start] ?? [])
            ) : (
              <div class={last && "dsh-finished"} style={{ "--dsh-blocks": size }}>
                {draw(start, start + size, depth + 1)}
              </div>
            )}
          </Fragment>
        );
        if (last) views[depth]?.set(last, view);
        drawn.push(view);
      }
      return drawn;
    };
    return <div class="dsh-markdown">{draw(0, blocks.length, 0)}</div>;
  }, [shown, isStreaming]);
}

/** `text`, changing at most once in `interval` milliseconds. */
function useThrottled(text: string, interval: number): string {
  const held = useRef({ text, since: 0 });
  const [, redraw] = useState({});
  const wait = held.current.since + interval - performance.now();
  if (wait <= 0) held.current = { text, since: performance.now() };
  useEffect(() => {
    const timer = wait > 0 ? setTimeout(() => redraw({}), wait) : undefined;
    return () => clearTimeout(timer);
  });
  return held.current.text;
}
