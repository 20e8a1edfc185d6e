import { readFile, stat } from "node:fs/promises";
import { flagFileText, MAX_FLAG_FILE_BYTES } from "../flags/file.js";
import type { Logger } from "../log/logger.js";
import { describeError, fatal } from "../system/errors.js";

/** Mesos's interval. */
const REREAD_INTERVAL_MS = 5000;

/** The file of --whitelist: the hostnames of the agents that may be offered, one a line. */
export class Whitelist {
  private timer: NodeJS.Timeout | undefined;
  private isFailing = false;
  /** The latest watcher's, since a read may outlast the watcher that began it. */
  private announce = () => {};

  private constructor(
    private readonly path: string,
    private text: string,
  ) {}

  /** A master that went on without the file would offer agents that it was told not to. */
  static async open(path: string): Promise<Whitelist> {
    try {
      return new Whitelist(path, await readText(path));
    } catch (error) {
      throw fatal(`Cannot read ${path} (--whitelist)`, error);
    }
  }

  /** Tells of the list now, and after each change. While the file cannot be read, the last list stands. */
  watch(
    onChange: (hostnames: ReadonlySet<string>) => void,
    log: Pick<Logger, "info" | "warn">,
    intervalMs = REREAD_INTERVAL_MS,
  ): void {
    const { path } = this;
    this.close();
    this.announce = () => {
      const lines = this.text.split("\n").map((line) => line.trim());
      const hostnames = new Set(lines.filter((line) => line !== "" && !line.startsWith("#")));
      if (hostnames.size === 0) log.warn({ path }, "The whitelist is empty, so no agent is offered");
      else log.info({ path, hostnames: hostnames.size }, "Whitelist read");
      onChange(hostnames);
    };
    const reread = async () => {
      const before = this.text;
      try {
        this.text = await readText(path);
        this.isFailing = false;
      } catch (error) {
        if (!this.isFailing) log.warn({ path }, `Keeping the last whitelist: ${describeError(error)}`);
        this.isFailing = true;
      }
      if (this.timer && this.text !== before) this.announce();
      this.timer?.refresh();
    };
    this.announce();
    this.timer = setTimeout(reread, intervalMs);
  }

  close(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}

async function readText(path: string): Promise<string> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size > MAX_FLAG_FILE_BYTES)
    throw new Error(`it is larger than ${MAX_FLAG_FILE_BYTES / 1024 / 1024} MB`);
  return flagFileText(await readFile(path));
}
