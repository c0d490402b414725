import type { Signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Store } from "./store";

export type CellKind = "code" | "markdown";

/** A cell, as it was when the user chose to replace it. */
export interface Target {
  source: string;
  /** False if the cell has been edited, locked or deleted since. */
  replace(source: string): boolean;
}

/** What only some front ends can do. */
export interface FrontEnd {
  /** True where no key can reach a notebook, and so every key may reach the application. */
  isBesideNotebook?: boolean;
  insertCell?(source: string, kind: CellKind): void;
  /** Nothing if there is no cell of that kind to replace. */
  cellToReplace?(kind: CellKind): Target | undefined;
  /** Make `link` open a file, if that can be done. A relative path is from the notebook's folder. */
  linkToFile?(link: HTMLAnchorElement, path: string, line?: number): Promise<boolean>;
  /** Bring a composer of the main chat into view. */
  showChat?(): void;
}

export interface Environment {
  store: Store;
  frontEnd: FrontEnd;
  /** False while nobody can see this view, so that it does not draw each token. */
  isVisible: Signal<boolean>;
  /** Show a short message. An error, or one with an `undo`, stays until it is dismissed. */
  say(text: string, options?: { isError?: boolean; undo?(): void }): void;
  /** Await `work`, and show its error if it fails. */
  attempt<T>(work: Promise<T>): Promise<T | undefined>;
}

export const EnvironmentContext = createContext<Environment>(null as never);
export const useEnvironment = (): Environment => useContext(EnvironmentContext);
