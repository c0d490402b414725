import type { Dsh, Json } from "./dsh";

/** Store the images of context or of a tool's result. One that DSH refuses costs only itself. */
export async function admitLeniently({ ctx }: Dsh, content: Json[]): Promise<Json[]> {
  const admit = (block: Json) =>
    ctx.attachments.admitPromptContent([block]).catch((error) => {
      if (error.name !== "AttachmentError") throw error;
      return [{ type: "text", text: `[An image was left out: ${error.message}]` }];
    });
  return (await Promise.all(content.map(admit))).flat();
}
