import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { getJson, masterUrl } from "../src/client/http.js";
import type { Scheduler } from "../src/client/index.js";

const HOLDFAST = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const FLAGS = ["--agents=1", "--port=0", "--resources=cpus:1;mem:128", "--logging_level=INFO"];

type Tasks = readonly { readonly state: string }[];

interface Framework {
  readonly id: string;
  readonly state: string;
  readonly tasks: Tasks;
  readonly offered_resources: { readonly cpus: number };
}

interface Removal {
  readonly agents: readonly { readonly tasks: Tasks }[];
}

/** `holdfast local` on a free port, seen only through its log and its HTTP endpoints. */
export class DemoCluster {
  /** Scratch space, removed by `stop`. */
  readonly directory = mkdtempSync(join(tmpdir(), "holdfast-demo-"));
  /** Its warnings and errors. */
  readonly complaints: string[] = [];
  address: string | undefined;
  confirmation: { readonly by: string; readonly atMs: number } | undefined;

  readonly #process = spawn(process.execPath, [HOLDFAST, "local", ...FLAGS], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  readonly #closed = once(this.#process, "close");

  /** Rejects when the cluster's process ends. */
  readonly ended = this.#closed.then(() => Promise.reject(new Error("The cluster stopped")));

  constructor() {
    createInterface(this.#process.stderr).on("line", (line) => this.#readLog(line));
  }

  async framework({ frameworkId }: Scheduler): Promise<Framework | undefined> {
    const { frameworks } = await this.#get<{ frameworks: Framework[] }>("state");
    return frameworks.find(({ id }) => id === frameworkId.value);
  }

  async removals(): Promise<readonly Removal[]> {
    return (await this.#get<{ removals: Removal[] }>("holdfast/removals")).removals;
  }

  async stop(): Promise<void> {
    this.#process.kill("SIGTERM");
    await this.#closed;
    rmSync(this.directory, { recursive: true, force: true });
  }

  #get<T>(path: string): Promise<T> {
    return getJson(new URL(path, masterUrl(this.address ?? "")));
  }

  #readLog(line: string): void {
    const record: Record<string, string> = line.startsWith("{") ? JSON.parse(line) : {};
    if (record.level !== "info") this.complaints.push(line);
    if (record.msg === "Master is listening") this.address = record.address;
    if (record.msg === "Agent confirmed the shutdown") {
      this.confirmation ??= { by: String(record.by), atMs: Date.parse(String(record.time)) };
    }
  }
}
