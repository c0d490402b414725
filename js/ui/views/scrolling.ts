import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_THE_END = 24;

/**
 * Keeps a log at its end as it grows, unless the user has scrolled up or is selecting. When
 * older messages arrive, which changes `firstId`, what the user is reading stays in place.
 */
export function useFollowing(firstId?: string) {
  const scroller = useRef<HTMLDivElement>(null);
  const position = useRef({ follows: true, top: 0, height: 0 }).current;
  const [isAtEnd, setAtEnd] = useState(true);

  const toEnd = () => {
    const log = scroller.current;
    if (!log) return;
    position.follows = true;
    log.scrollTop = log.scrollHeight;
    position.top = log.scrollTop;
    setAtEnd(true);
  };

  useEffect(() => {
    const log = scroller.current;
    if (!log?.firstElementChild) return;
    const onScroll = () => {
      const isNear = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_THE_END;
      // Growth alone also takes the end away, so only a move upwards counts as leaving it.
      position.follows = isNear || (position.follows && log.scrollTop >= position.top);
      position.top = log.scrollTop;
      setAtEnd(position.follows);
    };
    const observer = new ResizeObserver(() => {
      const selection = getSelection();
      if (log.clientHeight === 0) return;
      // The scroll event of a move may not have come yet.
      onScroll();
      if (selection?.type === "Range" && log.contains(selection.anchorNode))
        position.follows = false;
      log.toggleAttribute("data-full", log.scrollHeight > log.clientHeight);
      if (position.follows) toEnd();
      position.height = log.scrollHeight;
    });
    observer.observe(log);
    observer.observe(log.firstElementChild);
    log.addEventListener("scroll", onScroll, { passive: true });
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const log = scroller.current;
    if (!log || !firstId) return;
    if (position.follows) return toEnd();
    log.scrollTop = position.top + log.scrollHeight - position.height;
    position.top = log.scrollTop;
  }, [firstId]);

  return { scroller, isAtEnd, toEnd };
}
