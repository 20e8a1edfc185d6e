import type {
  ExecutorInfo,
  Offer,
  Offer_Operation,
  Resource,
  TaskInfo,
} from "../../src/wire/generated/mesos.js";
import { portsOf } from "../amounts.js";
import type { Stage } from "../stage.js";

/** A task that the scheduler takes to be alive. */
export interface Belief {
  readonly taskId: string;
  readonly agentId: string;
}

/** Few, so that launches often meet an executor that is starting, running or on its way out. */
export const EXECUTOR_IDS = ["custom", "pod"] as const;

const COMMAND = { value: "work" };

interface Plan {
  readonly operations: Offer_Operation[];
  readonly launched: Belief[];
}

/** What is left of an offer as a plan uses it up. */
class Budget {
  private readonly left: Resource[];

  constructor(readonly offer: Offer) {
    this.left = [...(offer.resources ?? [])];
  }

  get role(): string {
    return this.offer.allocation_info?.role ?? "*";
  }

  /** Takes `value` of the first resource that matches, or without a value, all of it. */
  take(matches: (resource: Resource) => boolean, value?: number): Resource | undefined {
    const index = this.left.findIndex(
      (each) => matches(each) && (each.scalar?.value ?? 0) >= (value ?? 0.001),
    );
    const found = this.left[index];
    if (!found?.scalar) return undefined;
    const scalar = { value: value ?? found.scalar.value };
    this.left[index] = {
      ...found,
      scalar: { value: Math.round((found.scalar.value - scalar.value) * 1000) / 1000 },
    };
    return { ...found, scalar };
  }

  /** The lowest, so that a port that is offered too soon is used at once. */
  takePort(): Resource | undefined {
    const index = this.left.findIndex(({ name }) => name === "ports");
    const found = this.left[index];
    const [first, ...rest] = portsOf(found).map((port) => ({ begin: port, end: port }));
    if (!found || !first) return undefined;
    this.left[index] = { ...found, ranges: { range: rest } };
    return { ...found, ranges: { range: [first] } };
  }

  add(resource: Resource): void {
    this.left.unshift(resource);
  }
}

const isDynamic = ({ reservations }: Resource) => reservations?.at(-1)?.type === "DYNAMIC";
const isVolume = ({ disk }: Resource) => !!disk?.persistence;
const plain = (name: string) => (each: Resource) => each.name === name && !each.disk;
const unreserved = (name: string) => (each: Resource) => plain(name)(each) && !each.reservations?.length;

/** Decides what to do with an offer. */
export class Planner {
  private readonly reusesIds: boolean;
  private readonly usedIds = new Set<string>();
  private serial = 0;
  private readonly steps: readonly {
    readonly weight: number;
    make(budget: Budget): Offer_Operation | undefined;
  }[];

  constructor(
    private readonly stage: Stage,
    private readonly beliefs: ReadonlyMap<string, Belief>,
  ) {
    const { random } = stage;
    this.reusesIds = random.percent(50);
    const executors = random.pick([0, 3, 6]);
    const storage = random.pick([0, 0, 2, 4]);
    this.steps = [
      { weight: 6, make: (budget) => this.launch(budget, undefined) },
      { weight: executors, make: (budget) => this.launch(budget, "custom") },
      { weight: executors, make: (budget) => this.launch(budget, "pod") },
      { weight: storage * 2, make: (budget) => this.withFeedback(this.reserve(budget)) },
      { weight: storage, make: (budget) => this.withFeedback(this.release(budget)) },
      { weight: storage * 2, make: (budget) => this.withFeedback(this.createVolume(budget)) },
      { weight: storage * 2, make: (budget) => this.withFeedback(this.convertDisk(budget)) },
    ];
  }

  plan(offer: Offer): Plan {
    const { random } = this.stage;
    const budget = new Budget(offer);
    const operations: Offer_Operation[] = [];
    for (let left = random.between(1, 3); left > 0; left--) {
      const operation = random.weighted(this.steps)?.make(budget);
      if (operation) operations.push(operation);
    }
    const launched = operations
      .flatMap(({ launch, launch_group }) => launch?.task_infos ?? launch_group?.task_group.tasks ?? [])
      .map(({ task_id, agent_id }) => ({ taskId: task_id.value, agentId: agent_id.value }));
    return { operations, launched };
  }

  private launch(budget: Budget, executorId: "custom" | "pod" | undefined): Offer_Operation | undefined {
    const executor = executorId && this.executor(budget, executorId);
    const first = (executor || !executorId) && this.task(budget);
    if (!first) return undefined;
    if (executor && executorId === "pod") {
      const second = this.stage.random.percent(50) && this.task(budget);
      const tasks = (second ? [first, second] : [first]).map((task) => ({ ...task, command: COMMAND }));
      return { type: "LAUNCH_GROUP", launch_group: { executor, task_group: { tasks } } };
    }
    return {
      type: "LAUNCH",
      launch: { task_infos: [{ ...first, ...(executor ? { executor } : { command: COMMAND }) }] },
    };
  }

  private executor(budget: Budget, id: string): ExecutorInfo | undefined {
    const sizes = [["cpus", 0.1] as const, ["mem", 32] as const, ["disk", 1] as const];
    const allocation_info = { role: budget.role };
    const resources = sizes.map(
      ([name, value]): Resource => ({ name, type: "SCALAR", scalar: { value }, allocation_info }),
    );
    const isRunning = budget.offer.executor_ids?.some(({ value }) => value === id);
    if (!isRunning && !sizes.every(([name, value]) => budget.take(unreserved(name), value))) return undefined;
    const kind =
      id === "pod" ? ({ type: "DEFAULT" } as const) : ({ type: "CUSTOM", command: COMMAND } as const);
    return { executor_id: { value: id }, framework_id: budget.offer.framework_id, resources, ...kind };
  }

  private task(budget: Budget): TaskInfo | undefined {
    const { random } = this.stage;
    const cpus = budget.take(plain("cpus"), random.pick([0.3, 0.5, 0.7, 1.1]));
    const mem = cpus && budget.take(plain("mem"), 32);
    if (!cpus || !mem) return undefined;
    const volume = random.percent(50) && budget.take(isVolume);
    const port = random.percent(30) && budget.takePort();
    const resources = [cpus, mem, volume, port].flatMap((each) => each || []);
    const name = `launch-${++this.serial}`;
    return { name, task_id: { value: this.taskId() }, agent_id: budget.offer.agent_id, resources };
  }

  /** Ids are reused as soon as the scheduler has heard any end, even TASK_LOST or TASK_UNREACHABLE. */
  private taskId(): string {
    // What an agent has yet to say of an ended task's id is more than a master with an empty registry can know.
    const id = `t${this.stage.era}.${this.stage.random.below(3)}`;
    const isTaken = [...this.beliefs.values()].some(({ taskId }) => taskId === id);
    if (!this.reusesIds || isTaken) return `u${this.serial}`;
    if (this.usedIds.has(id)) this.stage.reach.count("task id reused");
    this.usedIds.add(id);
    return id;
  }

  private reserve(budget: Budget): Offer_Operation | undefined {
    if (budget.role === "*") return undefined;
    const [name, value] = this.stage.random.pick([["cpus", 0.5] as const, ["disk", 20] as const]);
    const source = budget.take(unreserved(name), value);
    if (!source) return undefined;
    const reserved: Resource = { ...source, reservations: [{ type: "DYNAMIC", role: budget.role }] };
    budget.add(reserved);
    return { type: "RESERVE", reserve: { resources: [reserved] } };
  }

  private release(budget: Budget): Offer_Operation | undefined {
    const resource = budget.take(isDynamic);
    if (!resource) return undefined;
    if (!isVolume(resource)) return { type: "UNRESERVE", unreserve: { resources: [resource] } };
    budget.add({ ...resource, disk: undefined });
    return { type: "DESTROY", destroy: { volumes: [resource] } };
  }

  private createVolume(budget: Budget): Offer_Operation | undefined {
    const source = budget.take((each) => plain("disk")(each) && isDynamic(each), 10);
    if (!source) return undefined;
    const persistence = { id: `v${this.stage.random.below(1e6)}` };
    const volume: Resource = {
      ...source,
      disk: { persistence, volume: { container_path: "data", mode: "RW" } },
    };
    budget.add(volume);
    return { type: "CREATE", create: { volumes: [volume] } };
  }

  private convertDisk(budget: Budget): Offer_Operation | undefined {
    const source = budget.take(({ provider_id }) => !!provider_id);
    if (!source) return undefined;
    return source.disk?.source?.type === "RAW"
      ? { type: "CREATE_DISK", create_disk: { source, target_type: "MOUNT" } }
      : { type: "DESTROY_DISK", destroy_disk: { source } };
  }

  private withFeedback(operation: Offer_Operation | undefined): Offer_Operation | undefined {
    const wantsFeedback = operation && this.stage.random.percent(50);
    return wantsFeedback ? { ...operation, id: { value: `op${++this.serial}` } } : operation;
  }
}
