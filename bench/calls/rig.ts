/** A master with a cluster of the usual size, or a multiple of it. */
import assert from "node:assert/strict";
import { TestCluster } from "../../compat-tests/support/cluster.js";
import { JSON_TYPE, open, send } from "../../compat-tests/support/http.js";
import { SMALL } from "../../compat-tests/support/operator.js";
import { SCHEDULER_PATH, scalar, type TestScheduler } from "../../compat-tests/support/scheduler.js";
import { StockAgent } from "../../compat-tests/support/stock-agent.js";
import { waitFor } from "../../compat-tests/support/wait.js";
import { Call as OperatorCall } from "../../src/wire/generated/master.js";
import type { FrameworkInfo, Resource, TaskInfo } from "../../src/wire/generated/mesos.js";
import { Call } from "../../src/wire/generated/scheduler.js";
import { encodeAs, MediaType } from "../../src/wire/media.js";

export const USUAL = {
  agents: 100,
  tasksPerAgent: 100,
  history: 5000,
  roles: 500,
  launches: 1000,
  operations: 100,
};

/** A scripted agent's retries would be most of the load. */
const NO_RETRIES_MS = 3_600_000;

/** What is timed. Its request is encoded beforehand. */
export type Act = () => Promise<unknown>;

export class Rig {
  readonly cluster = new TestCluster();
  readonly agents: StockAgent[] = [];
  private serial = 0;
  private owner: TestScheduler | undefined;

  constructor(readonly scale: number) {}

  get port(): number {
    return this.cluster.master.port;
  }

  /** The framework that runs all the tasks. */
  get scheduler(): TestScheduler {
    assert(this.owner);
    return this.owner;
  }

  async start(): Promise<void> {
    await this.cluster.startMaster({ agent_ping_timeout: "15mins" });
    this.owner = await this.subscribe({});
    const info = { user: "bench", name: "test", checkpoint: true, id: { value: this.owner.frameworkId } };
    for (const index of this.times("agents")) {
      const agent = await this.addAgent([scalar("cpus", 64), scalar("mem", 65_536)]);
      const ids = Array.from({ length: USUAL.tasksPerAgent }, (_, task) => `task-${index}-${task}`);
      agent.plant(
        info,
        ids.map((id) => taskOn(agent, id, SMALL)),
      );
      this.agents.push(agent);
    }
    await waitFor("the inventories", () => this.agents.every((agent) => agent.isConnected));
    await this.settle();
  }

  times(what: keyof typeof USUAL): number[] {
    return Array.from({ length: USUAL[what] * this.scale }, (_, index) => index);
  }

  async addAgent(resources: readonly Resource[]): Promise<StockAgent> {
    const options = { hostname: `agent-${this.serial++}`, resources, apiStatus: 200 } as const;
    const agent = new StockAgent(await this.cluster.reservePort(), this.port, options);
    this.cluster.defer(() => agent.stop());
    await agent.start(NO_RETRIES_MS);
    return agent;
  }

  async subscribe(info: Partial<FrameworkInfo>): Promise<TestScheduler> {
    const scheduler = await this.cluster.subscribe({ user: "bench", checkpoint: true, ...info });
    scheduler.acknowledgesUpdates = false;
    return scheduler;
  }

  call(scheduler: TestScheduler, call: Call): Act {
    const body = encodeAs(MediaType.json, Call, { ...call, framework_id: { value: scheduler.frameworkId } });
    return () => this.request(SCHEDULER_PATH, scheduler.headers, body);
  }

  operate(call: OperatorCall, mediaType: MediaType = MediaType.json): Act {
    const body = encodeAs(mediaType, OperatorCall, call);
    return () => this.request("/api/v1", { "Content-Type": mediaType, Accept: mediaType }, body);
  }

  async request(
    path: string,
    headers = { "Content-Type": JSON_TYPE } as Record<string, string>,
    body?: Uint8Array,
  ) {
    const response = await open(this.port, { path, headers, body });
    const isGood = response.statusCode === 200 || response.statusCode === 202;
    let text = "";
    for await (const chunk of response) if (!isGood) text += chunk;
    assert(isGood, `${path} got ${response.statusCode}: ${text}`);
  }

  /** Waits until the master has sent the scheduler nothing for a moment. */
  async settle(scheduler = this.scheduler): Promise<void> {
    let [count, quietLooks] = [-1, 0];
    await waitFor("quiet", async () => {
      await send(this.port, { path: "/weights" });
      quietLooks = count === scheduler.events.length ? quietLooks + 1 : 0;
      count = scheduler.events.length;
      return quietLooks >= 10;
    });
  }
}

export function taskOn(agent: Pick<StockAgent, "id">, id: string, resources: readonly Resource[]): TaskInfo {
  return { name: id, task_id: { value: id }, agent_id: agent.id, resources, command: { value: "true" } };
}
