import { constants, type Stats } from "node:fs";
import { type FileHandle, lstat, open, opendir, realpath } from "node:fs/promises";
import { join, normalize, relative } from "node:path";
import { HTTPException } from "hono/http-exception";
import { errorCode } from "../../system/errors.js";
import type { AgentContext } from "../context.js";
import { badRequest } from "./calls.js";

/** The most that Mesos returns from one read. */
const MAX_READ_BYTES = 64 * 1024;

/** Their listing stays well under the 16 MiB that a master takes. */
const MAX_LISTED = 20_000;

/** A path, relative to the work directory, of a sandbox or of something in it. */
const IN_SANDBOX = /^(slaves\/[^/]+\/frameworks\/[^/]+\/executors\/[^/]+\/runs\/[^/]+)(?:\/|$)/;

const ABSENT = new Set(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "ENXIO"]);

const notFound = () => new HTTPException(404, { message: "No sandbox has a file at this path." });

/** The body of an answer to `/files/read`. With no offset, or none of the file asked for, it gives the size. */
export async function readSandboxFile(agent: AgentContext, query: Record<string, string>): Promise<Buffer> {
  const offset = countIn(query, "offset");
  const length =
    offset === undefined ? 0 : Math.min(countIn(query, "length") ?? MAX_READ_BYTES, MAX_READ_BYTES);
  const { file } = await openInSandbox(agent, query.path).catch(unlessAbsent);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw badRequest("The path is not a regular file.");
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, offset ?? 0);
    // As in Mesos the bytes go into the string as they are, so that a client can count them for its next offset.
    const answer = { data: buffer.toString("latin1", 0, bytesRead), offset: offset ?? stats.size };
    return Buffer.from(JSON.stringify(answer), "latin1");
  } finally {
    await file.close();
  }
}

/** The answer to `/files/browse`. As in Mesos, a file lists nothing. A link is shown, and not followed. */
export async function listSandboxDirectory(agent: AgentContext, { path }: Record<string, string>) {
  const { file, openedPath } = await openInSandbox(agent, path).catch(unlessAbsent);
  try {
    if (!(await file.stat()).isDirectory()) return [];
    const names: string[] = [];
    for await (const { name } of await opendir(openedPath))
      if (names.push(name) > MAX_LISTED) throw badRequest(`The directory has over ${MAX_LISTED} entries.`);
    const entries = [];
    for (const name of names.sort()) {
      // The task may have deleted it since.
      const stats = await lstat(join(openedPath, name)).catch(() => undefined);
      if (stats) entries.push(entryOf(join(path ?? "", name), stats));
    }
    return entries;
  } finally {
    await file.close();
  }
}

function entryOf(path: string, { mode, nlink, size, mtimeMs, uid, gid }: Stats) {
  // By the bits of S_IFMT.
  const kind = "?pc?d?b?-?l?s"[mode >> 12];
  const rights = Array.from("rwxrwxrwx", (letter, index) => (mode & (0o400 >> index) ? letter : "-"));
  const mtime = Math.floor(mtimeMs / 1000);
  return { path, nlink, size, mtime, mode: kind + rights.join(""), uid: `${uid}`, gid: `${gid}` };
}

function unlessAbsent(error: unknown): never {
  throw ABSENT.has(errorCode(error) ?? "") ? notFound() : error;
}

/** -1 means the same as leaving it out. */
function countIn(query: Record<string, string>, name: string): number | undefined {
  const text = query[name] ?? "-1";
  if (text === "-1") return undefined;
  if (!/^\d{1,15}$/.test(text)) throw badRequest(`'${name}' must be a number of bytes, or -1.`);
  return Number(text);
}

async function openInSandbox(
  agent: AgentContext,
  requested: string | undefined,
): Promise<{ file: FileHandle; openedPath: string }> {
  if (!requested || requested.includes("\0"))
    throw badRequest("Give the file as path=<sandbox directory>/<name>.");
  const { workDir } = agent.config;
  const agentId = agent.info().id?.value;
  // Mesos also serves a sandbox under /frameworks/<id>/executors/<id>/runs/latest.
  const isVirtual = requested.startsWith("/frameworks/") && agentId !== undefined;
  const path = isVirtual ? join(workDir, "slaves", agentId, requested) : normalize(`/${requested}`);
  const named = IN_SANDBOX.exec(relative(workDir, path))?.[1];
  if (named === undefined) throw notFound();
  const realWorkDir = await realpath(workDir);
  const sandbox = relative(realWorkDir, await realpath(join(workDir, named)));
  const isInside = (realPath: string) => IN_SANDBOX.exec(relative(realWorkDir, realPath))?.[1] === sandbox;

  const realPath = await realpath(path);
  if (!isInside(realPath)) throw notFound();
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const file = await open(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  // The task may have swapped a directory for a link since the check, so ask what was really opened.
  const openedPath = process.platform === "linux" ? `/proc/self/fd/${file.fd}` : realPath;
  if (isInside(await realpath(openedPath).catch(() => "/"))) return { file, openedPath };
  await file.close();
  throw notFound();
}
