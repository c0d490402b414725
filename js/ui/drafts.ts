/** What the user has typed and not sent. It lasts as long as the browser tab, through reloads. */

const PREFIX = "dsh-aside-draft:";
const HELD = "held:";
// An event on the window, because the widget and the JupyterLab extension each have their own
// copy of this module.
const CHANGED = "dsh-aside-draft";

const unsaved = new Map<string, string>();

export function readDraft(key: string): string {
  try {
    return unsaved.get(key) ?? sessionStorage.getItem(PREFIX + key) ?? "";
  } catch {
    return "";
  }
}

/** Emptying a draft brings back the one that was held for it. */
export function writeDraft(key: string, text: string): void {
  store(key, text || readDraft(HELD + key));
  if (!text) store(HELD + key, "");
  window.dispatchEvent(new CustomEvent(CHANGED, { detail: key }));
}

/** Start on `text`, and hold the present draft until that has been sent or deleted. */
export function interruptDraft(key: string, text: string): void {
  store(HELD + key, [readDraft(HELD + key), readDraft(key)].filter(Boolean).join("\n\n"));
  writeDraft(key, text);
}

function store(key: string, text: string): void {
  try {
    if (text) sessionStorage.setItem(PREFIX + key, text);
    else sessionStorage.removeItem(PREFIX + key);
    unsaved.delete(key);
  } catch {
    // Storage is full, or denied to a sandboxed output.
    unsaved.set(key, text);
  }
}

export function appendToDraft(key: string, text: string): void {
  const before = readDraft(key).trimEnd();
  writeDraft(key, before ? `${before}\n\n${text}` : text);
}

export function watchDraft(key: string, listener: () => void): () => void {
  const onChange = (event: Event) => (event as CustomEvent).detail === key && listener();
  window.addEventListener(CHANGED, onChange);
  return () => window.removeEventListener(CHANGED, onChange);
}
