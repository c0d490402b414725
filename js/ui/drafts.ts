/** What the user has typed and not sent. It lasts as long as the browser tab, through reloads. */

const PREFIX = "dsh-aside-draft:";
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

export function writeDraft(key: string, text: string): void {
  try {
    if (text) sessionStorage.setItem(PREFIX + key, text);
    else sessionStorage.removeItem(PREFIX + key);
    unsaved.delete(key);
  } catch {
    // Storage is full, or denied to a sandboxed output.
    unsaved.set(key, text);
  }
  window.dispatchEvent(new CustomEvent(CHANGED, { detail: key }));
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
