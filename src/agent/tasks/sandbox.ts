import { lutimesSync } from "node:fs";
import { chown, type FileHandle, mkdir, open, rename, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unlessItFails } from "../../system/errors.js";
import type { User } from "../process/users.js";

/** The longest file name on common file systems. */
const MAX_ID_BYTES = 255;

/** Ids become directory names, so each must be exactly one. */
export function isDirectoryName(id: string): boolean {
  const isSpecial = id === "" || id === "." || id === "..";
  return !isSpecial && !/[/\\\p{Cc}]/u.test(id) && Buffer.byteLength(id) <= MAX_ID_BYTES;
}

/** Whose sandbox. A command task is its own executor, and a task of a group is nested in its executor's run. */
export interface Place {
  readonly agentId: string;
  readonly frameworkId: string;
  readonly executorId: string;
  readonly runId: string;
  readonly nested?: { readonly taskId: string; readonly runId: string };
}

/** Mesos's layout. Throws on an id that would leave it. */
export function sandboxOf(
  workDir: string,
  { agentId, frameworkId, executorId, runId, nested }: Place,
): string {
  const checked = (field: string, id: string) => {
    if (isDirectoryName(id)) return id;
    throw new Error(
      `${field} cannot name a directory; use 1 to ${MAX_ID_BYTES} bytes with no slash or control character`,
    );
  };
  if (nested) checked("task_id", nested.taskId);
  return join(
    workDir,
    ...["slaves", checked("agent_id", agentId)],
    ...["frameworks", checked("framework.id", frameworkId)],
    ...["executors", checked("executor_id or task_id", executorId)],
    ...["runs", runId],
    ...(nested ? ["containers", nested.runId] : []),
  );
}

const SANDBOX =
  /^(.*)\/slaves\/[^/]+\/frameworks\/[^/]+\/executors\/[^/]+\/runs\/(?:[^/]+\/containers\/)?([^/]+)$/s;

/** The reverse of `sandboxOf`. Gives nothing unless the path is a sandbox of that run. */
export function workDirOf(sandbox: string, runId: string): string | undefined {
  const [, workDir, id] = SANDBOX.exec(sandbox) ?? [];
  return id === runId ? workDir || "/" : undefined;
}

/** A sandbox's age counts from this moment, which its modification time keeps across restarts. */
export function markSandboxEnded(workDir: string, place: Place): void {
  // It may never have been made, or be gone already.
  unlessItFails(() => lutimesSync(sandboxOf(workDir, place), new Date(), new Date()));
}

/** A default executor's own directory stays the agent's, so no task can plant a link where the next one goes. */
async function createDirectory(workDir: string, place: Place): Promise<string> {
  const directory = sandboxOf(workDir, place);
  const run = sandboxOf(workDir, { ...place, nested: undefined });
  const link = async (target: string, path: string) => {
    await mkdir(dirname(path), { recursive: true });
    await symlink(target, `${directory}.link`);
    await rename(`${directory}.link`, path);
  };
  await mkdir(dirname(directory), { recursive: true });
  await mkdir(directory, 0o750);
  await link(run, join(dirname(run), "latest"));
  if (place.nested) await link(directory, join(run, "tasks", place.nested.taskId));
  return directory;
}

/** Creates the sandbox, and lends its open `stdout` and `stderr` to `use`. */
export async function inNewSandbox<T>(
  workDir: string,
  place: Place,
  owner: User | undefined,
  use: (stdoutFd: number, stderrFd: number) => Promise<T>,
): Promise<T> {
  const directory = await createDirectory(workDir, place);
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
