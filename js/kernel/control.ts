/** The page's end of dsh_aside_jupyter/widgets/bridge.py: a way in while a cell is running. */

import type { Kernel, KernelMessage } from "@jupyterlab/services";
import { nonce } from "../ui/store";

export const MESSAGE_TYPE = "dsh_aside";

export function sendControl(kernel: Kernel.IKernelConnection, content: object): void {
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

export const isRestarting = (status: Kernel.Status): boolean =>
  ["restarting", "autorestarting", "terminating", "dead"].includes(status);

/** When another client restarts the kernel, ours gets no such status, but only these messages. */
export const announcesRestart = ({ header, content }: KernelMessage.IMessage): boolean =>
  String(header.msg_type) === "shutdown_reply" ||
  ("execution_state" in content && content.execution_state === "starting");
