import { type Signal, signal } from "@preact/signals";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { addStyles } from "./add-styles";
import { type Environment, EnvironmentContext, type FrontEnd, useEnvironment } from "./environment";
import { Markdown } from "./markdown";
import type { Store } from "./store";
import { t } from "./strings";
import styles from "./styles/index.css";
import { SurfaceView } from "./views/surface";

export interface MountOptions {
  frontEnd?: FrontEnd;
  /** What the notebook has saved of this surface. It is shown when there is no kernel. */
  saved?: string;
}

type Said = ({ text: string } & Parameters<Environment["say"]>[1]) | undefined;

/** How a price is saved for Jupyter's renderer. Ours shows no HTML, and needs none for this. */
const PRICE_SIGN = /<span>(\\\$)<\/span>/g;
const SAID_MS = 5000;
const SLOW_MS = 700;
const BUTTON_GOES_WITHIN_MS = 3000;

/** Draw the surface that `store` mirrors. Returns the function that removes it. */
export function mount(element: HTMLElement, store: Store, options: MountOptions = {}): () => void {
  addStyles("dsh-aside-ui", styles);
  const said = signal<Said>(undefined);
  const isVisible = signal(true);
  const say: Environment["say"] = (text, options) => {
    said.value = { text, ...options };
  };
  const environment: Environment = {
    store,
    frontEnd: options.frontEnd ?? {},
    isVisible,
    say,
    attempt: (work) =>
      work.catch((error) => void say(error.message || t("notConnected"), { isError: true })),
  };

  const listening = new AbortController();
  let isOnScreen = true;
  const noteVisibility = () => {
    isVisible.value = isOnScreen && !document.hidden;
  };
  const observer = new IntersectionObserver(
    (entries) => {
      isOnScreen = entries.at(-1)?.isIntersecting ?? true;
      noteVisibility();
    },
    { rootMargin: "300px" },
  );
  observer.observe(element);
  document.addEventListener("visibilitychange", noteVisibility, { signal: listening.signal });

  render(
    <EnvironmentContext.Provider value={environment}>
      <App said={said} saved={options.saved} />
    </EnvironmentContext.Provider>,
    element,
  );
  return () => {
    listening.abort();
    observer.disconnect();
    render(null, element);
  };
}

function App({ said, saved }: { said: Signal<Said>; saved?: string }) {
  const { store, frontEnd } = useEnvironment();
  const life = store.life.value;
  const isWaiting = useSlow(store.unheard.value.length > 0);
  const isUnreached = useSlow(life === "waiting") || life === "gone";
  const message = said.value;
  const stays = Boolean(message?.isError || message?.undo);
  const clear = () => {
    said.value = undefined;
  };
  useEffect(() => {
    const timer = message && !stays ? setTimeout(clear, SAID_MS) : undefined;
    return () => clearTimeout(timer);
  }, [message]);

  if (life === "closed") return null;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only keeps events from the notebook
    <div
      class="dsh"
      tabIndex={-1}
      onKeyDown={frontEnd.isBesideNotebook ? undefined : keepFromNotebook}
      onClickCapture={keepFocusInside}
      onInput={() => stays && clear()}
      // Or the notebook would take it as a request to edit the cell.
      onDblClick={(event) => event.stopPropagation()}
    >
      {life === "live" && <SurfaceView />}
      {isUnreached && (
        <>
          <Markdown
            text={(store.surface.value?.saved ?? saved ?? "").replaceAll(PRICE_SIGN, "$1")}
          />
          <p class="dsh-note">
            {store.whyGone.value || t(life === "gone" ? "notConnected" : "unreached")}
          </p>
        </>
      )}
      <div class="dsh-said" role="status">
        {isWaiting && <p>{t("waitingForKernel")}</p>}
        {message && (
          <p class={message.isError ? "dsh-problem" : undefined}>
            <span>{message.text}</span>
            {message.undo && (
              <button type="button" onClick={message.undo}>
                {t("undo")}
              </button>
            )}
            {stays && (
              <button type="button" aria-label={t("cancel")} onClick={clear}>
                ✕
              </button>
            )}
          </p>
        )}
      </div>
    </div>
  );
}

/** Whether `condition` has held for long enough to be worth a word. */
function useSlow(condition: boolean): boolean {
  const [isSlow, setSlow] = useState(false);
  useEffect(() => {
    const timer = condition ? setTimeout(() => setSlow(true), SLOW_MS) : void setSlow(false);
    return () => clearTimeout(timer);
  }, [condition]);
  return condition && isSlow;
}

/** In a notebook, `a` adds a cell, `dd` deletes one, and Shift+Enter runs one. */
function keepFromNotebook(event: KeyboardEvent): void {
  const { ctrlKey, metaKey, shiftKey, altKey, code, key } = event;
  const isSaveOrPalette = (ctrlKey || metaKey) && key.toLowerCase() === (shiftKey ? "c" : "s");
  const togglesSidebar = altKey && shiftKey && code === "KeyD";
  if (!isSaveOrPalette && !togglesSidebar) event.stopPropagation();
}

/** Many buttons go once they are pressed. The focus would then fall to the notebook. */
function keepFocusInside({ currentTarget, target }: MouseEvent): void {
  const root = currentTarget as HTMLElement;
  const button = (target as Element).closest("button");
  if (!button) return;
  const observer = new MutationObserver(() => {
    if (button.isConnected) return;
    observer.disconnect();
    if (!root.contains(document.activeElement)) root.focus({ preventScroll: true });
  });
  observer.observe(root, { childList: true, subtree: true });
  setTimeout(() => observer.disconnect(), BUTTON_GOES_WITHIN_MS);
}
