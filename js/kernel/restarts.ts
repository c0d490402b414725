/** Noticing that a kernel's process has been replaced, whichever client did it. */

import type { Kernel, KernelMessage } from "@jupyterlab/services";
import { MESSAGE_TYPE } from "./control";

const NUDGE_MS = 1000;

export const isRestarting = (status: Kernel.Status): boolean =>
  ["restarting", "autorestarting", "terminating", "dead"].includes(status);

const parentType = ({ parent_header: parent }: KernelMessage.IMessage): string =>
  "msg_type" in parent ? parent.msg_type : "";

/** When another client restarts the kernel, ours gets no such status, but only these messages. */
export function announcesRestart(message: KernelMessage.IMessage): boolean {
  const { header, content } = message;
  if (!("execution_state" in content)) return String(header.msg_type) === "shutdown_reply";
  // If we were offline meanwhile: only a kernel without the bridge is busy with our messages.
  return content.execution_state === "starting" || parentType(message) === MESSAGE_TYPE;
}

/** Until the new process is heard. `announcement` is the message that told of the restart. */
export function untilRestarted(
  kernel: Kernel.IKernelConnection,
  announcement?: KernelMessage.IMessage,
): Promise<void> {
  const isEnding = String(announcement?.header.msg_type) === "shutdown_reply";
  const oldProcess = isEnding ? announcement?.header.session : undefined;
  // Its "starting" can be lost, and after another client's restart nothing else asks it to speak.
  const nudge = () => kernel.status === "restarting" || kernel.requestKernelInfo().catch(() => {});
  const nudging = announcement && setInterval(nudge, NUDGE_MS);
  kernel.disposed.connect(() => clearInterval(nudging));
  return new Promise((resolve) => {
    const check = (_: unknown, message: KernelMessage.IMessage) => {
      const { session, msg_type: type } = message.header;
      const isOfOldProcess = session === oldProcess || parentType(message) === "shutdown_request";
      if (type !== "status" || isOfOldProcess) return;
      clearInterval(nudging);
      kernel.iopubMessage.disconnect(check);
      resolve();
    };
    kernel.iopubMessage.connect(check);
  });
}
