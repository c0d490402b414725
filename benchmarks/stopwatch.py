"""Timing inside the page, so that the driver's own delays are not counted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from playwright.sync_api import Page

# It looks only at what each change adds, so that its own cost does not grow with the page.
_WATCH = """([text, startsOn]) => { window.lap = new Promise(resolve => {
  let started = performance.now(), frames = 0, counting = true;
  const tasks = [];
  const note = event => { started = event.timeStamp; frames = 0; tasks.length = 0; };
  if (startsOn) addEventListener(startsOn, note, { capture: true, once: true });
  const long = new PerformanceObserver(list => tasks.push(...list.getEntries()));
  long.observe({ type: "longtask" });
  const count = () => { frames++; if (counting) requestAnimationFrame(count); };
  requestAnimationFrame(count);
  const changes = new MutationObserver(records => {
    const nodes = records.flatMap(r => r.type === "childList" ? [...r.addedNodes] : [r.target]);
    if (!nodes.some(node => node.textContent.includes(text))) return;
    changes.disconnect();
    const elapsed = performance.now() - started;
    requestAnimationFrame(() => setTimeout(() => {
      counting = false;
      tasks.push(...long.takeRecords());
      long.disconnect();
      resolve([elapsed, performance.now() - started, frames, tasks.map(task => task.duration)]);
    }));
  });
  changes.observe(document.body, { childList: true, characterData: true, subtree: true });
}); }"""
_GIVE_UP = "Promise.race([lap, new Promise((_, fail) => setTimeout(fail, 180_000, 'no text'))])"


@dataclass(frozen=True)
class Lap:
    #: Milliseconds until the text was in the DOM, and until the frame that shows it was drawn.
    in_dom: float
    painted: float
    frames: int
    long_tasks: list[float]

    @property
    def frames_a_second(self) -> float:
        return self.frames / self.painted * 1000


def until_text(page: Page, text: str, act: Callable[[], object], starts_on: str = "") -> Lap:
    """From now, or from the first `starts_on` event, until `text` is added to the page."""
    page.evaluate(_WATCH, [text, starts_on])
    act()
    return Lap(*page.evaluate(_GIVE_UP))
