import { rm } from "node:fs/promises";
import { join } from "node:path";
import { TestCluster } from "../support/cluster.js";
import { Daemon, type Flags, formatFlags, HOLDFAST } from "../support/daemon.js";
import { probe } from "../support/http.js";
import type { Master } from "../support/master.js";
import { LOOPBACK } from "../support/ports.js";
import { waitFor } from "../support/wait.js";
import { type Cable, Network } from "./network.js";

export interface ProxiedAgent {
  readonly id: string;
  readonly hostname: string;
  readonly workDir: string;
  /** Its start waits only until it listens, so it can be restarted while it is cut off. */
  readonly process: Daemon;
  readonly cable: Cable;
}

/** A cluster in which all traffic between the master and its agents passes through a `Network`. */
export class ProxiedCluster extends TestCluster {
  readonly agents: ProxiedAgent[] = [];
  readonly #network = new Network();
  readonly #agentProcesses: Daemon[] = [];
  #advertisedPort = 0;

  override get logs(): string {
    return [super.logs, ...this.#agentProcesses.map(({ name, log }) => `--- ${name} ---\n${log}`)].join("\n");
  }

  override async startMaster(flags: Flags = {}): Promise<Master> {
    this.#advertisedPort = await this.reservePort();
    const master = await super.startMaster({ advertise_port: this.#advertisedPort, ...flags });
    this.defer(() => this.#network.close());
    await this.#network.proxyMaster({ advertised: this.#advertisedPort, real: master.port });
    return master;
  }

  /** Kills the master, and starts one with an empty registry at its address. */
  async replaceMaster(): Promise<void> {
    await this.master.kill();
    await rm(this.master.workDir, { recursive: true });
    await this.master.start();
  }

  /** Resolves once the master lists it. */
  async startProxiedAgent(flags: Flags = {}, command = [...HOLDFAST, "agent"]): Promise<ProxiedAgent> {
    const hostname = `proxied-${this.#agentProcesses.length + 1}`;
    const workDir = join(this.dir, hostname);
    const ports = { advertised: await this.reservePort(), real: await this.reservePort() };
    await this.#network.proxyAgent(ports);
    const args = formatFlags({
      master: `${LOOPBACK}:${this.#advertisedPort}`,
      ip: LOOPBACK,
      port: ports.real,
      advertise_port: ports.advertised,
      hostname,
      work_dir: workDir,
      resources: "cpus:2;mem:1024;disk:1024",
      registration_backoff_factor: "100ms",
      ...flags,
    });
    const isListening = async () => (await probe(ports.real, { path: "/health" })) === 200;
    const process = new Daemon(hostname, [...command, ...args], isListening);
    this.#agentProcesses.push(process);
    this.defer(() => process.kill());
    await process.start();
    const { id } = await waitFor(`${hostname} to register`, async () =>
      (await this.master.state()).slaves.find((listed) => listed.hostname === hostname),
    );
    const agent = { id, hostname, workDir, process, cable: this.#network.cableTo(ports.advertised) };
    this.agents.push(agent);
    return agent;
  }

  /** Whether the master takes the agent to be connected. */
  async isActive(agent: ProxiedAgent): Promise<boolean> {
    return (await this.master.state()).slaves.some(({ id, active }) => id === agent.id && active);
  }
}
