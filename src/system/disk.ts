import { open, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/** Makes a file, or the entries of a directory, outlast a power cut. */
export async function syncToDisk(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** The file has all of the new text or all of the old, whenever the process or the machine stops. */
export async function replaceFile(path: string, text: string): Promise<void> {
  const draft = `${path}.part`;
  await writeFile(draft, text, { flush: true });
  await rename(draft, path);
  await syncToDisk(dirname(path));
}
