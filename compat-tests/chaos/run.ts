import { setTimeout as sleep } from "node:timers/promises";
import type { Daemon } from "../support/daemon.js";
import { waitFor } from "../support/wait.js";
import { judge, overlaps } from "./checks.js";
import type { Cable } from "./network.js";
import { Random } from "./random.js";
import { Workload } from "./workload.js";

const NETWORK_FAULTS = {
  "cut both ways": (cable: Cable) => cable.cut(),
  "cut toward the master": (cable: Cable) => cable.cut("toMaster"),
  "cut toward the agent": (cable: Cable) => cable.cut("toAgent"),
  reset: (cable: Cable) => cable.reset(),
};

export interface ChaosOptions {
  /** It fixes the faults and each scheduler's choices. How they interleave is up to the machine. */
  readonly seed: string;
  readonly kills: number;
  /** Once it is aborted, no further fault is made. The cluster is still healed and judged. */
  readonly signal?: AbortSignal;
  readonly onFault?: (description: string) => void;
}

export interface ChaosReport {
  readonly violations: readonly string[];
  /** How often each fault was made. */
  readonly faults: ReadonlyMap<string, number>;
  readonly kills: number;
  readonly tasksStarted: number;
  /** While faults were being made. */
  readonly teardownsAcknowledged: number;
  readonly logs: string;
}

/** Makes faults in a busy cluster of real processes, heals it, and judges it. */
export async function runChaos(options: ChaosOptions): Promise<ChaosReport> {
  const random = new Random(options.seed);
  const workload = new Workload(random.fork("workload"));
  const nemesis = new Nemesis(workload, random.fork("faults"), options);
  let teardownsAcknowledged = 0;
  const play = async () => {
    await workload.start();
    await nemesis.run().finally(() => {
      teardownsAcknowledged = workload.acknowledgedTeardowns.length;
    });
    return judge(workload);
  };
  try {
    const violations = await play().catch((error: unknown) => [
      `The run broke off: ${error}`,
      ...overlaps(workload.witness),
    ]);
    return {
      violations,
      faults: nemesis.faults,
      kills: nemesis.kills,
      tasksStarted: workload.witness.starts().length,
      teardownsAcknowledged,
      logs: workload.cluster.logs,
    };
  } finally {
    await workload.close();
  }
}

/** Each round is a network fault and a `kill -9`. A cut may outlast its round, so faults pile up. */
class Nemesis {
  readonly faults = new Map<string, number>();
  kills = 0;

  constructor(
    private readonly workload: Workload,
    private readonly random: Random,
    private readonly options: ChaosOptions,
  ) {}

  async run(): Promise<void> {
    const { random, options } = this;
    const { master, agents } = this.workload.cluster;
    const networkFaults = random.deal(Object.entries(NETWORK_FAULTS));
    const victims = random.deal([master, master, ...agents.map((agent) => agent.process)]);
    while (this.kills < options.kills && !options.signal?.aborted) {
      const [fault, make] = networkFaults.next().value;
      const { cable, hostname } = random.pick(agents);
      this.#record(fault, hostname);
      make(cable);
      await sleep(random.between(0, 2500));
      await this.#crash(victims.next().value);
      await sleep(random.between(0, 1000));
      await this.#healSome();
    }
    for (const { cable } of agents) cable.heal();
  }

  async #crash(victim: Daemon): Promise<void> {
    if (victim.pid === undefined) throw new Error(`${victim.name} exited by itself`);
    this.#record(victim === this.workload.cluster.master ? "kill -9 master" : "kill -9 agent", victim.name);
    this.kills++;
    await victim.kill();
    await sleep(this.random.between(0, 500));
    await victim.start();
  }

  /** It then waits for new work to start, so that on a slow machine too the next fault hits a busy cluster. */
  async #healSome(): Promise<void> {
    const { random, workload } = this;
    const { agents } = workload.cluster;
    const surelyHealed = random.pick(agents);
    for (const agent of agents.filter(({ cable }) => cable.isCut)) {
      if (agent !== surelyHealed && random.oneIn(2)) continue;
      const losesWhatWaited = random.oneIn(3);
      if (losesWhatWaited) agent.cable.reset();
      agent.cable.heal();
      this.#record(losesWhatWaited ? "heal with a reset" : "heal with late delivery", agent.hostname);
    }
    const before = workload.witness.starts().length;
    await waitFor("a task to start", () => workload.witness.starts().length > before);
  }

  #record(fault: string, target: string): void {
    this.faults.set(fault, (this.faults.get(fault) ?? 0) + 1);
    this.options.onFault?.(`${target}: ${fault}`);
  }
}
