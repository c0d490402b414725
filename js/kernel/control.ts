/** The page's end of dsh_aside_jupyter/widgets/bridge.py: a way in while a cell is running. */

import type { Kernel, KernelMessage } from "@jupyterlab/services";
import { nonce } from "../ui/store";

export const MESSAGE_TYPE = "dsh_aside";

const ACKNOWLEDGE_FOR_MS = 200;

const lastSent = new WeakMap<Kernel.IKernelConnection, number>();

export function sendControl(kernel: Kernel.IKernelConnection, content: object): void {
  lastSent.set(kernel, performance.now());
  post(kernel, content);
}

/**
 * Jupyter's server holds each small message until TCP has acknowledged the one before. Just after
 * we have sent something, TCP puts that off for 40 ms or more, unless we send something else.
 */
export function acknowledgeFrame(kernel: Kernel.IKernelConnection): void {
  const since = performance.now() - (lastSent.get(kernel) ?? -Infinity);
  if (since < ACKNOWLEDGE_FOR_MS) post(kernel, {});
}

function post(kernel: Kernel.IKernelConnection, content: object): void {
  const header = {
    msg_id: nonce(),
    msg_type: MESSAGE_TYPE,
    session: kernel.clientId,
    username: kernel.username,
    date: new Date().toISOString(),
    version: "5.3",
  };
  const message = {
    channel: "control",
    header,
    parent_header: {},
    metadata: {},
    content,
    buffers: [],
  };
  // The kernel sends no reply and no status for it, so nothing else would end the future.
  kernel.sendControlMessage(message as unknown as KernelMessage.IControlMessage).dispose();
}
