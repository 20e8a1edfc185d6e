import { scalar } from "../../compat-tests/support/scheduler.js";
import type { StockAgent } from "../../compat-tests/support/stock-agent.js";
import { Scheduler } from "../../src/client/index.js";
import type { AgentID, Offer, TaskInfo, TaskStatus } from "../../src/wire/generated/mesos.js";
import { waitFor } from "./wait.js";

const FRAMEWORK = { user: "bench", name: "bench", checkpoint: true, failover_timeout: 3600 };
const FILTERS = { refuse_seconds: 3600 };
const MAX_CALLS_IN_FLIGHT = 64;
const REVIVE_INTERVAL_MS = 2000;

/** A framework that keeps tasks on scripted agents, and declines what it does not need. */
export class Workload {
  /** When the first offer came from each leader, by that leader's id. */
  readonly firstOfferMs = new Map<string | undefined, number>();
  /** Updates that say that a task was lost, or failed. */
  readonly mishaps: string[] = [];
  /** The running tasks of each agent. */
  readonly #running = new Map<string, Set<string>>();
  readonly #wanted = new Map<string, number>();
  readonly #calls = new Set<Promise<unknown>>();
  #lastTaskNumber = 0;

  static async subscribe(master: string): Promise<Workload> {
    return new Workload(await Scheduler.subscribe({ master, framework: FRAMEWORK, acknowledge: false }));
  }

  private constructor(private readonly scheduler: Scheduler) {
    void this.#follow();
  }

  get runningCount(): number {
    return [...this.#running.values()].reduce((sum, { size }) => sum + size, 0);
  }

  /** Launches this many more tasks on each agent, through offers. */
  async launch(agents: readonly StockAgent[], count: number): Promise<void> {
    const goal = this.runningCount + agents.length * count;
    for (const { id } of agents) this.#wanted.set(id.value, count);
    let revivedMs = -Infinity;
    await waitFor(`${goal} running tasks`, async () => {
      if (this.#wanted.size > 0 && performance.now() - revivedMs > REVIVE_INTERVAL_MS) {
        revivedMs = performance.now();
        await this.#start(this.scheduler.call({ type: "REVIVE" }));
      }
      return this.runningCount === goal;
    });
  }

  /** Much faster than launching: the master adopts the tasks from each agent's inventory. */
  async fill(agents: readonly StockAgent[], tasksPerAgent: number): Promise<void> {
    for (const [index, agent] of agents.entries()) {
      const running = this.#tasksOn(agent.id);
      const tasks = this.#newTasks(agent.id, tasksPerAgent - running.size);
      for (const { task_id } of tasks) running.add(task_id.value);
      agent.plant({ ...FRAMEWORK, id: this.scheduler.frameworkId }, tasks);
      const earlier = agents[index - MAX_CALLS_IN_FLIGHT];
      if (earlier) await waitFor("an inventory to be taken", () => earlier.isConnected);
    }
    await waitFor("every inventory to be taken", () => agents.every(({ isConnected }) => isConnected));
  }

  close(): void {
    this.scheduler.close();
  }

  async #follow(): Promise<void> {
    let leaderId: string | undefined;
    for await (const event of this.scheduler) {
      if (event.type === "SUBSCRIBED") leaderId = event.subscribed.master_info?.id;
      else if (event.type === "UPDATE") await this.#take(event.update.status);
      else if (event.type === "OFFERS") {
        if (!this.firstOfferMs.has(leaderId)) this.firstOfferMs.set(leaderId, performance.now());
        for (const offer of event.offers.offers ?? []) await this.#answer(offer);
      }
    }
  }

  #answer(offer: Offer): Promise<void> {
    const tasks = this.#newTasks(offer.agent_id, this.#wanted.get(offer.agent_id.value) ?? 0);
    this.#wanted.delete(offer.agent_id.value);
    const { scheduler } = this;
    return this.#start(
      tasks.length > 0 ? scheduler.launch(offer, tasks, FILTERS) : scheduler.decline(offer, FILTERS),
    );
  }

  #take(status: TaskStatus): Promise<void> {
    const { agent_id = { value: "" }, task_id, state, message } = status;
    if (state === "TASK_RUNNING") this.#tasksOn(agent_id).add(task_id.value);
    else if (state !== "TASK_STARTING") this.mishaps.push(`${task_id.value}: ${state}: ${message}`);
    return this.#start(this.scheduler.acknowledge(status));
  }

  /** Resolves when there is room for another call. One that a failover cuts short is dropped. */
  async #start(call: Promise<void>): Promise<void> {
    const settled: Promise<unknown> = call.catch(() => {}).then(() => this.#calls.delete(settled));
    this.#calls.add(settled);
    if (this.#calls.size >= MAX_CALLS_IN_FLIGHT) await Promise.race(this.#calls);
  }

  #tasksOn({ value }: AgentID): Set<string> {
    const tasks = this.#running.get(value) ?? new Set();
    this.#running.set(value, tasks);
    return tasks;
  }

  #newTasks(agent_id: AgentID, length: number): TaskInfo[] {
    return Array.from({ length }, () => ({
      name: "bench",
      task_id: { value: `task-${++this.#lastTaskNumber}` },
      agent_id,
      resources: [scalar("cpus", 0.1), scalar("mem", 128)],
      command: { value: "sleep infinity" },
    }));
  }
}
