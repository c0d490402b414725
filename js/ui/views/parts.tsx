import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useEnvironment } from "../environment";
import { FileLink } from "../markdown/file-link";
import type { StoredImage, ToolPart } from "../protocol";
import type { Pane } from "../store";
import { t } from "../strings";

const LINES_ABOVE_PX = 40;

interface FoldProps {
  label: string;
  hint?: string;
  badge?: ComponentChildren;
  children: ComponentChildren;
}

/** One quiet line. What it holds is drawn only once it is opened. */
export function Fold({ label, hint, badge, children }: FoldProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="dsh-fold" data-chrome onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="dsh-fold-label">{label}</span>
        <span class="dsh-fold-hint">{hint}</span>
        {badge}
      </summary>
      {isOpen && <div class="dsh-fold-body">{children}</div>}
    </details>
  );
}

export function Tool({ pane, message, tool }: { pane: Pane; message: string; tool: ToolPart }) {
  const isHeld = tool.state === "running" && pane.state.value.status === "waiting";
  const state = isHeld ? "held" : tool.state;
  const badge = state !== "done" && <span class={`dsh-state dsh-${state}`}>{t(state)}</span>;
  return (
    <>
      <Fold label={tool.name} hint={tool.gist} badge={badge}>
        {tool.arguments && <Plain text={tool.arguments} />}
        {tool.diff.length > 0 && <Diff lines={tool.diff} />}
        {tool.result && <Plain text={tool.result} />}
      </Fold>
      {tool.files.map((path) => (
        <div key={path} class="dsh-row" data-chrome>
          <FileLink path={path}>{path.split(/[\\/]/).at(-1)}</FileLink>
        </div>
      ))}
      {tool.images.map((image) => (
        <Picture key={image.attachmentId} pane={pane} message={message} image={image} />
      ))}
    </>
  );
}

export function Plain({ text }: { text: string }) {
  return (
    <pre class="dsh-plain" tabIndex={0}>
      {text}
    </pre>
  );
}

export function Diff({ lines }: { lines: string[] }) {
  const box = useRef<HTMLPreElement>(null);
  // In a narrow view, the unchanged lines above it can fill the box.
  useEffect(() => {
    const first = box.current?.querySelector<HTMLElement>("ins, del");
    if (first) box.current?.scrollTo({ top: first.offsetTop - LINES_ABOVE_PX });
  }, []);
  return (
    <pre ref={box} class="dsh-plain dsh-diff" tabIndex={0}>
      {lines.map((line, at) => {
        const Line = line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "span";
        return <Line key={at}>{`${line}\n`}</Line>;
      })}
    </pre>
  );
}

/** An image that the Host has stored. The kernel fetches it, since the page cannot. */
export function Picture({
  pane,
  message,
  image,
}: {
  pane: Pane;
  message: string;
  image: StoredImage;
}) {
  const { store } = useEnvironment();
  const [source, setSource] = useState<string>();
  useEffect(() => {
    const request = { pane: pane.id, message, attachment: image.attachmentId };
    // If that fails, the alternative text stands in for it.
    store.act<string>("image", request).then(setSource, () => setSource(undefined));
  }, [image.attachmentId]);
  return (
    <img
      class="dsh-picture"
      data-chrome
      src={source}
      alt={t("image")}
      width={image.width}
      height={image.height}
    />
  );
}
