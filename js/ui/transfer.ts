/** Getting text and images into and out of the page. */

import type { Upload } from "./protocol";

/** Jupyter's server closes the kernel's socket on a message over 10 MiB. */
export const MAX_IMAGE_MEGABYTES = 6;
export const MAX_QUESTION = 500_000;

export async function copyText(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A hub that is served over plain HTTP has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function download(name: string, markdown: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([markdown], { type: "text/markdown" }));
  link.download = `${name}.md`;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function fromDataUrl(url: string): Upload | undefined {
  const [, mediaType, data] = /^data:(image\/(?:png|jpeg|webp|gif));base64,(.*)$/s.exec(url) ?? [];
  return mediaType && data ? { mediaType, data: data.replace(/\s|%0A/g, "") } : undefined;
}

export function readImage(file: File): Promise<Upload | undefined> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(fromDataUrl(String(reader.result)));
    reader.readAsDataURL(file);
  });
}

export const fitsInMessage = (images: Upload[]): boolean =>
  images.length <= 20 &&
  images.reduce((bytes, image) => bytes + image.data.length * 0.75, 0) <= MAX_IMAGE_MEGABYTES * 1e6;
