import { link, lstat, mkdir, open, readlink, symlink, unlink } from "node:fs/promises";
import { join } from "node:path";

export type Content = AsyncIterable<Uint8Array>;

/** For all URIs of one command. Far above any real software, so they stop only what is endless or a bomb. */
export const FETCH_LIMITS = { bytes: 32 * 1024 ** 3, entries: 1_000_000 };

/** Set-id and sticky bits are dropped. */
const PERMISSIONS = 0o777;

const statOf = (path: string) => lstat(path).catch(() => undefined);

/**
 * The one way by which anything fetched gets into a sandbox. A link may point anywhere, but nothing is ever
 * written through one or in its place, which also keeps archives out of the sandbox's volumes.
 */
export class Destination {
  private bytes = 0;
  private entries = 0;

  constructor(
    private readonly sandbox: string,
    private readonly limits = FETCH_LIMITS,
  ) {}

  /** Gives the file's path. */
  async addFile(name: string, content: Content, mode: number, modified?: Date): Promise<string> {
    const path = await this.vacate(name);
    const file = await open(path, "wx", mode & PERMISSIONS);
    try {
      for await (const chunk of content) {
        this.bytes += chunk.length;
        if (this.bytes > this.limits.bytes)
          throw new Error(`the URIs hold more than ${this.limits.bytes} bytes`);
        await file.appendFile(chunk);
      }
      if (modified) await file.utimes(modified, modified);
    } finally {
      await file.close();
    }
    return path;
  }

  async addDirectory(name: string, mode: number): Promise<void> {
    this.count();
    await this.enter(name, stepsOf(name), mode);
  }

  async addSymlink(name: string, target: string): Promise<void> {
    const existing = await readlink(await this.locate(name)).catch(() => undefined);
    if (existing !== target) await symlink(target, await this.vacate(name));
  }

  async addHardLink(name: string, targetName: string): Promise<void> {
    const target = await this.locate(targetName);
    if (!(await statOf(target))?.isFile())
      throw new Error(`${quote(name)} is a hard link to no file in the sandbox`);
    if (target !== (await this.locate(name))) await link(target, await this.vacate(name));
  }

  /** The path for a new entry, with any older file of that name removed. */
  private async vacate(name: string): Promise<string> {
    this.count();
    const path = await this.locate(name);
    const existing = await statOf(path);
    if (existing?.isFile()) await unlink(path);
    else if (existing) throw new Error(`${quote(name)} would replace a link or a directory`);
    return path;
  }

  private async locate(name: string): Promise<string> {
    const steps = stepsOf(name);
    return join(await this.enter(name, steps.slice(0, -1), 0o755), ...steps.slice(-1));
  }

  /** Goes down through real directories only, and makes those that are missing. */
  private async enter(name: string, steps: readonly string[], mode: number): Promise<string> {
    let path = this.sandbox;
    for (const step of steps) {
      path = join(path, step);
      const existing = await statOf(path);
      if (existing === undefined) await mkdir(path, (mode & PERMISSIONS) | 0o700);
      else if (!existing.isDirectory()) throw new Error(`${quote(name)} leads through a link or a file`);
    }
    return path;
  }

  private count(): void {
    if (++this.entries > this.limits.entries)
      throw new Error(`the URIs hold more than ${this.limits.entries} files`);
  }
}

const quote = (name: string) => JSON.stringify(name);

function stepsOf(name: string): string[] {
  const steps = name.split("/").filter((step) => step !== "" && step !== ".");
  if (name.startsWith("/") || steps.includes(".."))
    throw new Error(`${quote(name)} leads out of the sandbox`);
  return steps;
}
