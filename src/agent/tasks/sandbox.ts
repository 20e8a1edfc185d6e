import { chown, type FileHandle, mkdir, open, rename, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { TaskRecord } from "../../wire/generated/checkpoint.js";
import type { User } from "../process/users.js";

/** The longest file name on common file systems. */
const MAX_ID_BYTES = 255;

/** Ids become directory names, so each must be exactly one. */
export function isDirectoryName(id: string): boolean {
  const isSpecial = id === "" || id === "." || id === "..";
  return !isSpecial && !/[/\\\p{Cc}]/u.test(id) && Buffer.byteLength(id) <= MAX_ID_BYTES;
}

/** Mesos's layout, in which a command task is its own executor. Throws on an id that would leave it. */
export function sandboxOf(workDir: string, { framework, task }: TaskRecord, runId: string): string {
  const checked = (field: string, id = "") => {
    if (isDirectoryName(id)) return id;
    throw new Error(
      `${field} cannot name a directory; use 1 to ${MAX_ID_BYTES} bytes with no slash or control character`,
    );
  };
  return join(
    workDir,
    ...["slaves", checked("agent_id", task.agent_id.value)],
    ...["frameworks", checked("framework.id", framework.id?.value)],
    ...["executors", checked("task_id", task.task_id.value)],
    ...["runs", runId],
  );
}

/** Creates the sandbox, and lends its open `stdout` and `stderr` to `use`. */
export async function inNewSandbox<T>(
  directory: string,
  owner: User | undefined,
  use: (stdoutFd: number, stderrFd: number) => Promise<T>,
): Promise<T> {
  await mkdir(dirname(directory), { recursive: true });
  await mkdir(directory, 0o750);
  await symlink(directory, `${directory}.link`);
  await rename(`${directory}.link`, join(dirname(directory), "latest"));
  const files: FileHandle[] = [];
  const create = async (name: string) => {
    const file = await open(join(directory, name), "ax", 0o644);
    files.push(file);
    if (owner) await file.chown(owner.uid, owner.gid);
    return file.fd;
  };
  try {
    const stdoutFd = await create("stdout");
    const stderrFd = await create("stderr");
    // Last, so that the user cannot plant a link where the agent is about to write.
    if (owner) await chown(directory, owner.uid, owner.gid);
    return await use(stdoutFd, stderrFd);
  } finally {
    // Not awaited: the caller must learn of a process that `use` started before anything else can happen.
    void Promise.allSettled(files.map((file) => file.close()));
  }
}
