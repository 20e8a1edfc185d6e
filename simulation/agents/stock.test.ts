import { describe, expect, it } from "vitest";
import type { FromAgent, ToAgent } from "../../src/cluster/agent-protocol.js";
import { reservedFor, scalar } from "../../src/resources/testing/builders.js";
import type { ExecutorInfo, Offer_Operation, TaskInfo } from "../../src/wire/generated/mesos.js";
import { Stage } from "../stage.js";
import { StockAgent } from "./stock.js";

const slave_id = { value: "agent" };
const framework_id = { value: "app" };
const framework = { id: framework_id, name: "app", user: "nobody", checkpoint: true };
const executor: ExecutorInfo = {
  executor_id: { value: "e" },
  framework_id,
  resources: [scalar("cpus", 0.1)],
};

function taskOf(value: string, its?: ExecutorInfo): TaskInfo {
  return {
    name: value,
    task_id: { value },
    agent_id: slave_id,
    resources: [scalar("cpus", 0.5)],
    executor: its,
  };
}

function pass(stage: Stage, durationMs: number): void {
  const endMs = stage.nowMs + durationMs;
  while (stage.step(endMs));
}

/** A registered agent on which nothing ends by itself. */
function registered() {
  const stage = new Stage(1);
  const sent: FromAgent[] = [];
  const agent = new StockAgent(
    stage,
    { send: (each) => sent.push(each), authenticate: (onDone) => onDone(), close() {}, agentDied() {} },
    1,
  );
  const tell = (message: ToAgent, thenWaitMs = 4000) => {
    agent.receive(message, "master");
    pass(stage, thenWaitMs);
  };
  agent.start();
  agent.setHung(true);
  pass(stage, 500);
  tell({ name: "registered", body: { slave_id } });
  const uuid = sent.find((each) => each.name === "register")?.body.resource_version_uuid;
  if (!uuid) throw new Error("The agent has not registered");
  const terms = { framework, resource_version_uuids: [{ uuid }], launch_executor: true };
  return {
    agent,
    sent,
    terms,
    tell,
    launch: (task: TaskInfo, launch_executor = true) =>
      tell({ name: "runTask", body: { ...terms, task, launch_executor } }),
    launchGroup: (task: TaskInfo) =>
      tell({ name: "runTaskGroup", body: { ...terms, executor, task_group: { tasks: [task] } } }),
    reconcile(value: string) {
      const statuses = [{ task_id: { value }, state: "TASK_STAGING" } as const];
      tell({ name: "reregistered", body: { slave_id, reconciliations: [{ framework_id, statuses }] } });
    },
    operate(operation_info: Offer_Operation) {
      const operation_uuid = { value: stage.random.uuid() };
      tell({
        name: "applyOperation",
        body: { operation_info, operation_uuid, resource_version_uuid: { uuid } },
      });
    },
  };
}

describe("the model of a stock agent fails on", () => {
  it("a question about a task of a framework that it is shutting down", () => {
    const { launch, tell, reconcile } = registered();
    launch(taskOf("t1"));
    reconcile("t1");
    tell({ name: "shutdownFramework", body: { framework_id } });
    expect(() => reconcile("t1")).toThrow("reconciliation during a shutdown");
  });

  it("a framework's shutdown while it is starting an executor", () => {
    const { agent, tell, terms } = registered();
    tell({ name: "runTask", body: { ...terms, task: taskOf("t1") } }, 0);
    for (let ms = 0; ms < 4000 && !agent.frameworks.get("app")?.isLaunchingExecutor; ms++)
      pass(agent.stage, 1);
    expect(() => tell({ name: "shutdownFramework", body: { framework_id } })).toThrow(
      "shutdown during a launch",
    );
  });

  it("a drain with mark_gone", () => {
    const drain = { name: "drain", body: { config: { mark_gone: true } } } as const;
    const { launch, tell } = registered();
    launch(taskOf("t1"));
    expect(() => tell(drain)).toThrow("drain with mark_gone");
  });

  it("a launch that was reconciled before it was sent", () => {
    const { launch, reconcile } = registered();
    reconcile("t1");
    expect(() => launch(taskOf("t1"))).toThrow("launch of a task reported ended");
  });

  it("launch_executor for an executor that it has", () => {
    const { launch } = registered();
    launch(taskOf("t1", executor));
    launch(taskOf("t2", executor), false);
    expect(() => launch(taskOf("t3", executor))).toThrow("second launch of an executor");
  });

  it("a launch of an id that it still runs", () => {
    const { launch } = registered();
    launch(taskOf("t1"));
    expect(() => launch(taskOf("t1"))).toThrow("launch of an id in use");
  });

  it("an UNRESERVE without its RESERVE", () => {
    const { operate } = registered();
    const resources = [reservedFor("web", scalar("cpus", 1))];
    operate({ type: "RESERVE", reserve: { resources } });
    operate({ type: "UNRESERVE", unreserve: { resources } });
    expect(() => operate({ type: "UNRESERVE", unreserve: { resources } })).toThrow("operation out of order");
  });

  it("a task group whose tasks lack the executor", () => {
    const { launchGroup } = registered();
    launchGroup(taskOf("t1", executor));
    expect(() => launchGroup(taskOf("t2"))).toThrow("task group without its executor");
  });

  it("more work than the machine has room for", () => {
    const { launch } = registered();
    for (let number = 1; number <= 6; number++) launch(taskOf(`t${number}`));
    expect(() => launch(taskOf("t7"))).toThrow("double booking");
  });
});

describe("the model of a stock agent", () => {
  it("keeps a task through a hung shutdown, and never reports its end", () => {
    const { agent, sent, launch, tell } = registered();
    launch(taskOf("t1"));
    tell({ name: "shutdownFramework", body: { framework_id } });
    expect([agent.work.size, agent.frameworks.list("app")]).toEqual([1, "running"]);
    sent.length = 0;
    agent.setHung(false);
    tell({ name: "ping", body: { connected: true } });
    expect([agent.work.size, agent.frameworks.list("app")]).toEqual([0, "completed"]);
    expect(sent.map(({ name }) => name)).toEqual(["pong"]);
  });
});
