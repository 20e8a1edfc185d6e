import { expect, it } from "vitest";
import { run, running } from "../testing/scenes.js";
import type { ClusterView } from "./snapshot.js";

function contentsOf({ agents, frameworks }: ClusterView) {
  return frameworks.current.map((framework) => ({
    tasks: Array.from(framework.tasks, ({ task_id, state }) => `${task_id.value} ${state}`),
    unreachable: Array.from(framework.unreachableTasks, ({ task_id }) => task_id.value),
    executors: Array.from(framework.executors, ({ info }) => info.executor_id.value),
    offered: Array.from(framework.offers, ({ executor_ids }) => executor_ids?.map(({ value }) => value)),
    claims: [framework, ...agents.registered].map(({ claimed }) => [...claimed].length),
  }));
}

it("keeps showing its own moment, though it is first walked after the cluster has moved on", () => {
  const { world, agent, app } = running({ executor: "e1" });
  const take = () => world.snapshot().cluster();
  const first = take();
  world.gather(() => agent.update(app, "t1", "TASK_KILLING"));
  const midTurn = take();
  agent.update(app, "t1", "TASK_KILLED");
  agent.executorExited(app, "e1");
  run(app, agent, "t2");
  agent.becomeUnreachable();

  const before = { unreachable: [], executors: ["e1"], offered: [["e1"]], claims: [2, 2] };
  expect(contentsOf(take())).toEqual([
    { tasks: [], unreachable: ["t2"], executors: [], offered: [], claims: [0] },
  ]);
  expect(contentsOf(first)).toEqual([{ ...before, tasks: ["t1 TASK_RUNNING"] }]);
  expect(contentsOf(midTurn)).toEqual([{ ...before, tasks: ["t1 TASK_KILLING"] }]);
});
