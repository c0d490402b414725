import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useEnvironment } from "../environment";

/** DSH tells the model to link to each file that it names, as `path#L24` or `path#L24-L30`. */
const FILE_TARGET = /^(?!\/\/)([^:#?]+)(?:(?:#L|:)(\d+)[-\dL]*|#.*)?$/;

/** The file and line that the target of a Markdown link stands for, if it stands for a file. */
export function fileAt(target: string): { path: string; line?: number } | undefined {
  const [, encoded, line] = FILE_TARGET.exec(target) ?? [];
  if (!encoded) return undefined;
  try {
    return { path: decodeURIComponent(encoded), line: Number(line) || undefined };
  } catch {
    return undefined;
  }
}

interface Props {
  path: string;
  line?: number;
  children: ComponentChildren;
}

/** Plain text, until the front end has said that it can open the file. */
export function FileLink({ path, line, children }: Props) {
  const { linkToFile } = useEnvironment().frontEnd;
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    const node = link.current;
    // Not the path itself, which as an address could be any page of the Jupyter server.
    if (node) linkToFile?.(node, path, line).then((can) => can && node.setAttribute("href", "#"));
  }, [path, line]);
  return (
    // biome-ignore lint/a11y/useValidAnchor: JupyterLab's link handler takes an anchor
    <a key={`${path}:${line}`} ref={link} title={path}>
      {children}
    </a>
  );
}
