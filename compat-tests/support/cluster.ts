import { mkdtempSync, realpathSync } from "node:fs";
import { readdir, readlink, rm } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import type { FrameworkInfo } from "../../src/wire/generated/mesos.js";
import { Daemon, type Flags, formatFlags, HOLDFAST } from "./daemon.js";
import { Master } from "./master.js";
import { LOOPBACK, reservePort } from "./ports.js";
import { scalar, TestScheduler } from "./scheduler.js";
import { StockAgent, type StockAgentOptions } from "./stock-agent.js";

/** Everything that one test starts. Each agent has 2 cpus and 1024 MB unless the test says otherwise. */
export class TestCluster {
  /** A temporary directory, removed with the cluster. */
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-test-")));
  readonly #daemons: Daemon[] = [];
  readonly #cleanUps: (() => unknown)[] = [];
  #master: Master | undefined;
  #agentCount = 0;

  get master(): Master {
    if (!this.#master) throw new Error("Start the master first");
    return this.#master;
  }

  /** What every process wrote. */
  get logs(): string {
    return this.#daemons.map(({ name, log }) => `--- ${name} ---\n${log}`).join("\n");
  }

  /** Runs when the cluster closes, the latest first. */
  defer(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  async reservePort(): Promise<number> {
    const { port, release } = await reservePort();
    this.defer(release);
    return port;
  }

  async startMaster(flags: Flags = {}, command?: readonly string[], authorization?: string): Promise<Master> {
    const port = Number(flags.port ?? (await this.reservePort()));
    this.#master = new Master({ port, workDir: join(this.dir, "master"), flags, command, authorization });
    return this.#start(this.#master);
  }

  /** Starts the bundled agent, and resolves once the master lists it as active. */
  async startAgent(flags: Flags = {}): Promise<Daemon> {
    const hostname = String(flags.hostname ?? this.#nextHostname());
    const args = formatFlags({
      master: this.master.address,
      ip: LOOPBACK,
      port: await this.reservePort(),
      hostname,
      work_dir: join(this.dir, hostname),
      resources: "cpus:2;mem:1024;disk:1024;ports:[31000-32000]",
      ...flags,
    });
    const isRegistered = async () =>
      (await this.master.state()).slaves.some((agent) => agent.hostname === hostname && agent.active);
    return this.#start(new Daemon(hostname, [...HOLDFAST, "agent", ...args], isRegistered));
  }

  /** Starts a scripted stock agent, and resolves once it has registered. */
  async startStockAgent(options: Partial<StockAgentOptions> = {}): Promise<StockAgent> {
    const agent = new StockAgent(await this.reservePort(), this.master.port, {
      hostname: this.#nextHostname(),
      resources: [scalar("cpus", 2), scalar("mem", 1024)],
      apiStatus: 200,
      ...options,
    });
    this.defer(() => agent.stop());
    await agent.start();
    return agent;
  }

  /** Resolves on the stream's first event, which is SUBSCRIBED or ERROR. */
  async subscribe(info: Partial<FrameworkInfo> = {}): Promise<TestScheduler> {
    const framework = { user: userInfo().username, name: "test", ...info };
    const scheduler = await TestScheduler.subscribe(this.master.port, framework);
    this.defer(() => scheduler.disconnect());
    return scheduler;
  }

  async close(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse()) await cleanUp();
    await killProcessesIn(this.dir);
    await rm(this.dir, { recursive: true, force: true, maxRetries: 5 });
    const broken = this.#daemons.find(({ log }) => log.includes("Broken invariant"));
    if (broken) throw new Error(`${broken.name} logged a broken invariant:\n${broken.log}`);
  }

  #nextHostname(): string {
    return `agent-${++this.#agentCount}`;
  }

  async #start<D extends Daemon>(daemon: D): Promise<D> {
    this.#daemons.push(daemon);
    this.defer(() => daemon.kill());
    await daemon.start();
    return daemon;
  }
}

/** Tasks outlive a killed agent. They are known by their working directory, a sandbox inside `dir`. */
async function killProcessesIn(dir: string): Promise<void> {
  const entries = await readdir("/proc").catch(() => []);
  for (const pid of entries.filter((entry) => /^\d+$/.test(entry))) {
    try {
      if ((await readlink(`/proc/${pid}/cwd`)).startsWith(`${dir}/`)) process.kill(Number(pid), "SIGKILL");
    } catch {
      // It has ended, or belongs to another user.
    }
  }
}
