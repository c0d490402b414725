import { useEffect, useId, useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import type { Completion } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";

/** A command at the very start, the name after /model, or a mention anywhere. */
const WORD = /^\/[a-z-]*$|^\/model \S*$|(?<![\w@])@[^\s@]*$/;

/** The completions of the word that ends `beforeCaret`. */
export function useCompletions(
  pane: Pane,
  beforeCaret: string,
  replace: (word: string, by: string) => void,
) {
  const { store } = useEnvironment();
  const id = useId();
  const word = WORD.exec(beforeCaret.slice(-300))?.[0];
  const [found, setFound] = useState<{ word: string; options: Completion[] }>();
  const [chosen, choose] = useState(0);

  useEffect(() => {
    let isCurrent = true;
    choose(0);
    if (!word) return setFound(undefined);
    store.act<Completion[]>("complete", { pane: pane.id, word }).then(
      (options) => isCurrent && setFound({ word, options }),
      // Completion is a help, and not worth an error message.
      () => setFound(undefined),
    );
    return () => {
      isCurrent = false;
    };
  }, [word]);

  const options = (word && found?.word === word && found.options) || [];
  const accept = ({ text }: Completion) =>
    word && replace(word, text.endsWith("/") ? text : `${text} `);

  /** True if the key was meant for the list. */
  const takeKey = ({ key, shiftKey }: KeyboardEvent): boolean => {
    const option = options[chosen];
    if (!option || shiftKey) return false;
    if (key === "ArrowDown") choose((chosen + 1) % options.length);
    else if (key === "ArrowUp") choose((chosen + options.length - 1) % options.length);
    else if (key === "Escape") setFound(undefined);
    // Enter after a word that is already whole means "send".
    else if (key === "Tab" || (key === "Enter" && option.text !== word)) accept(option);
    else return false;
    return true;
  };

  const list = options.length > 0 && (
    <div id={id} class="dsh-completions" role="listbox" aria-label={t("completions")} tabIndex={-1}>
      {options.map((option, at) => (
        <div
          key={option.text}
          id={`${id}-${at}`}
          role="option"
          tabIndex={-1}
          aria-selected={at === chosen}
          ref={(element) => void (at === chosen && element?.scrollIntoView({ block: "nearest" }))}
          onMouseDown={(event) => {
            event.preventDefault();
            accept(option);
          }}
        >
          {option.text} <span class="dsh-note">{option.detail}</span>
        </div>
      ))}
    </div>
  );
  const attributes = list
    ? { "aria-controls": id, "aria-activedescendant": `${id}-${chosen}` }
    : {};
  return { list, takeKey, attributes };
}
