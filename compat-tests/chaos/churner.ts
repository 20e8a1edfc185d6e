import { userInfo } from "node:os";
import { MasterError, Scheduler, type SchedulerEvent } from "../../src/client/index.js";
import type { Offer, TaskInfo, TaskState, TaskStatus } from "../../src/wire/generated/mesos.js";
import { offered, scalar } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";
import type { Random } from "./random.js";
import type { Witness } from "./witness.js";

/** Longer than any run, so that no timeout does a lost teardown's work. */
export const LONGER_THAN_A_RUN_SECONDS = 7200;

const ENDLESS = `exec sleep ${LONGER_THAN_A_RUN_SECONDS}`;
const STUBBORN = `trap '' TERM; sleep ${LONGER_THAN_A_RUN_SECONDS} & wait`;

/** A KILL is lost with a master or a link, so it is repeated. */
const KILL_INTERVAL_MS = 1000;

const MAY_STILL_RUN: readonly TaskState[] = [
  "TASK_STAGING",
  "TASK_STARTING",
  "TASK_RUNNING",
  "TASK_KILLING",
  "TASK_UNREACHABLE",
];

export interface ChurnerOptions {
  readonly master: string;
  readonly name: string;
  readonly checkpoint: boolean;
  readonly partitionAware: boolean;
  /** It never kills its first task on each agent. */
  readonly keepsResidents: boolean;
  readonly random: Random;
  readonly witness: Witness;
  readonly onError: (error: unknown) => void;
}

/** A framework that fills every offer with tasks, and kills them a little later. */
export class Churner {
  readonly taskIds = new Set<string>();
  /** The id of the task that it keeps, by hostname. */
  readonly residents = new Map<string, string>();
  /** Checkpointed tasks whose process was gone, though it could not end by itself and was not told to. */
  readonly endedUnasked = new Set<string>();
  /** It is "unconfirmed" when the master took the call, but died before it could answer. */
  teardown: "not asked" | "unconfirmed" | "acknowledged" = "not asked";
  readonly #mustRun = new Set<string>();
  readonly #killTimers = new Map<string, NodeJS.Timeout>();
  #isChurning = true;
  #isRefused = false;

  static async subscribe(options: ChurnerOptions): Promise<Churner> {
    const { master, name, checkpoint, partitionAware } = options;
    const framework = {
      ...{ name, checkpoint, user: userInfo().username, failover_timeout: LONGER_THAN_A_RUN_SECONDS },
      capabilities: partitionAware ? [{ type: "PARTITION_AWARE" } as const] : [],
    };
    const scheduler = await waitFor(`${name} to subscribe`, () =>
      Scheduler.subscribe({ master, framework }).catch(ignoreMasterError),
    );
    return new Churner(scheduler, options);
  }

  private constructor(
    private readonly scheduler: Scheduler,
    readonly options: ChurnerOptions,
  ) {
    this.#follow().catch(options.onError);
  }

  get id(): string {
    return this.scheduler.frameworkId.value;
  }

  /** Ends launches and kills. Updates are still acknowledged. */
  rest(): void {
    this.#isChurning = false;
    for (const timer of this.#killTimers.values()) clearTimeout(timer);
  }

  /** Once the master has acknowledged the call, it is never sent again. */
  async tearDown(): Promise<void> {
    if (this.teardown !== "not asked") return;
    this.rest();
    this.#release([...this.#mustRun]);
    this.teardown = "unconfirmed";
    await waitFor(`the teardown of ${this.options.name}`, async () => {
      await this.scheduler.teardown().then(() => {
        this.teardown = "acknowledged";
      }, ignoreMasterError);
      return this.teardown === "acknowledged" || this.#isRefused;
    });
  }

  close(): void {
    this.rest();
    this.scheduler.close();
  }

  /** These tasks may end from now on, and must not have until now. */
  #release(taskIds: readonly string[]): void {
    const { witness } = this.options;
    for (const taskId of taskIds) {
      const start = this.#mustRun.delete(taskId) && witness.startOf(taskId);
      if (start && !witness.isRunning(start)) this.endedUnasked.add(taskId);
    }
  }

  async #follow(): Promise<void> {
    for await (const event of this.scheduler) await this.#handle(event).catch(ignoreMasterError);
  }

  async #handle(event: SchedulerEvent): Promise<void> {
    if (event.type === "OFFERS") {
      for (const offer of event.offers.offers ?? []) await this.#fill(offer).catch(ignoreMasterError);
    } else if (event.type === "UPDATE") {
      this.#track(event.update.status);
    } else if (event.type === "ERROR") {
      this.#isRefused = true;
      if (this.teardown === "not asked") throw new Error(`${this.options.name} got: ${event.error.message}`);
    }
  }

  /** A task that was given up for lost, or whose KILL overtook its launch, may yet turn up. */
  #track({ task_id: { value: taskId }, state }: TaskStatus): void {
    if (!MAY_STILL_RUN.includes(state)) {
      clearTimeout(this.#killTimers.get(taskId));
      this.#killTimers.delete(taskId);
    } else if (this.#isChurning && !this.#killTimers.has(taskId)) {
      if (![...this.residents.values()].includes(taskId)) this.#killAfter(taskId, KILL_INTERVAL_MS);
    }
  }

  #fill(offer: Offer): Promise<void> {
    const ports = this.#isChurning ? portsOf(offer).slice(0, offered([offer], "cpus")) : [];
    const filters = { refuse_seconds: 0 };
    if (ports.length === 0) return this.scheduler.decline(offer, filters);
    const tasks = ports.map((port) => this.#newTask(offer, port));
    return this.scheduler.launch(offer, tasks, filters);
  }

  /** One cpu goes with one port, and an agent has as many of each. So ports that never overlap bound the cpus. */
  #newTask({ agent_id, hostname }: Offer, port: number): TaskInfo {
    const { name, checkpoint, keepsResidents, random, witness } = this.options;
    const id = `${name}.${this.taskIds.size}`;
    const isResident = keepsResidents && !this.residents.has(hostname);
    const brief = `exec sleep ${random.between(0, 15) / 10}`;
    const script = isResident ? ENDLESS : random.pick([brief, ENDLESS, STUBBORN, STUBBORN]);
    this.taskIds.add(id);
    if (checkpoint && script !== brief) this.#mustRun.add(id);
    if (isResident) this.residents.set(hostname, id);
    else this.#killAfter(id, random.between(0, 3000));
    return {
      name: id,
      task_id: { value: id },
      agent_id,
      resources: [
        scalar("cpus", 1),
        { name: "ports", type: "RANGES", ranges: { range: [{ begin: port, end: port }] } },
      ],
      command: { value: witness.command(id, `${hostname}:${port}`, script) },
      kill_policy: { grace_period: { nanoseconds: random.between(300, 2000) * 1e6 } },
    };
  }

  #killAfter(taskId: string, delayMs: number): void {
    const kill = () => {
      this.#release([taskId]);
      this.#killAfter(taskId, KILL_INTERVAL_MS);
      this.scheduler.kill(taskId).catch(ignoreMasterError).catch(this.options.onError);
    };
    this.#killTimers.set(taskId, setTimeout(kill, delayMs));
  }
}

export function portsOf({ resources = [] }: Offer): number[] {
  return resources
    .flatMap(({ name, ranges }) => (name === "ports" && ranges?.range) || [])
    .flatMap(({ begin, end }) =>
      Array.from({ length: Number(end) - Number(begin) + 1 }, (_, index) => Number(begin) + index),
    );
}

/** The master is dead, or does not know the stream any more. */
function ignoreMasterError(error: unknown): undefined {
  if (!(error instanceof MasterError)) throw error;
}
