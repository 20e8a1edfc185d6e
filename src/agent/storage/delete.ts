import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";

/**
 * Deletes a directory, or only what is in it. `find` does the work because it follows no link, not even one
 * swapped in while it runs, and stays on one file system. `fs.rm` promises neither.
 */
export async function deleteTree(
  directory: string,
  what: "all" | "contents",
  signal: AbortSignal,
): Promise<void> {
  if (!existsSync(directory)) return;
  const start = what === "all" ? [directory, "-xdev"] : [`${directory}/`, "-xdev", "-mindepth", "1"];
  const find = (...actions: string[]) => promisify(execFile)("find", [...start, ...actions], { signal });
  try {
    await find("-delete");
  } catch {
    // A task may have left read-only directories, which stop any agent but root.
    await find("-type", "d", "!", "-perm", "-700", "-execdir", "chmod", "u+rwx", "{}", ";").catch(() => {});
    await find("-delete").catch((error: Error & { stderr?: string }) => {
      throw new Error(error.stderr?.split("\n")[0] || error.message);
    });
  }
}
