import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../support/wait.js";
import { Churner, type ChurnerOptions } from "./churner.js";
import { ProxiedCluster } from "./proxied-cluster.js";
import type { Random } from "./random.js";
import { Witness } from "./witness.js";

const AGENTS = 3;
export const SLOTS_PER_AGENT = 4;
const FIRST_PORT = 31_000;

/** How many short-lived frameworks there are at a time. */
const TURNOVERS = 2;

/** So short that agents become unreachable within one partition. No check depends on their not doing so. */
const MASTER_FLAGS = {
  agent_ping_timeout: "1secs",
  max_agent_ping_timeouts: 2,
  agent_reregister_timeout: "2secs",
  allocation_interval: "200ms",
};

/** A master and three agents, kept full by one lasting framework and by others that come and are torn down. */
export class Workload {
  readonly cluster = new ProxiedCluster();
  readonly witness = new Witness(this.cluster.dir);
  /** The first is the lasting one. */
  readonly churners: Churner[] = [];
  /** What went wrong in a scheduler. */
  readonly errors: unknown[] = [];
  readonly #turnovers: Promise<unknown>[] = [];
  #isResting = false;

  constructor(private readonly random: Random) {}

  /** Resolves with the lasting framework, once each agent runs a task that it will keep. */
  async start(): Promise<Churner> {
    await this.cluster.startMaster(MASTER_FLAGS);
    const ports = `[${FIRST_PORT}-${FIRST_PORT + SLOTS_PER_AGENT - 1}]`;
    const resources = `cpus:${SLOTS_PER_AGENT};mem:1024;disk:1024;ports:${ports}`;
    for (let count = 0; count < AGENTS; count++) await this.cluster.startProxiedAgent({ resources });
    const lasting = await this.#subscribe("lasting", {
      checkpoint: true,
      partitionAware: true,
      keepsResidents: true,
    });
    const started = () => [...lasting.residents.values()].filter((id) => this.witness.startOf(id));
    await waitFor("a task on each agent", () => started().length === AGENTS);
    for (let index = 0; index < TURNOVERS; index++) {
      this.#turnovers.push(this.#turnOver(`brief-${index}`).catch((error) => this.errors.push(error)));
    }
    return lasting;
  }

  get acknowledgedTeardowns(): Churner[] {
    return this.churners.filter(({ teardown }) => teardown === "acknowledged");
  }

  /** Resolves once no launch, kill or teardown is to come. */
  async rest(): Promise<void> {
    this.#isResting = true;
    await Promise.all(this.#turnovers);
    for (const churner of this.churners) churner.rest();
  }

  async close(): Promise<void> {
    await this.rest();
    for (const churner of this.churners) churner.close();
    await this.cluster.close();
  }

  async #turnOver(prefix: string): Promise<void> {
    const random = this.random.fork(prefix);
    for (let generation = 0; !this.#isResting; generation++) {
      const kind = { checkpoint: !random.oneIn(3), partitionAware: random.oneIn(2), keepsResidents: false };
      const churner = await this.#subscribe(`${prefix}-${generation}`, kind);
      await sleep(random.between(500, 4000));
      if (!this.#isResting) await churner.tearDown();
    }
  }

  async #subscribe(
    name: string,
    kind: Pick<ChurnerOptions, "checkpoint" | "partitionAware" | "keepsResidents">,
  ): Promise<Churner> {
    const churner = await Churner.subscribe({
      ...kind,
      name,
      master: this.cluster.master.address,
      random: this.random.fork(name),
      witness: this.witness,
      onError: (error) => this.errors.push(error),
    });
    this.churners.push(churner);
    return churner;
  }
}
