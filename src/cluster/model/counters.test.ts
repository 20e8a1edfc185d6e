import { expect, it } from "vitest";
import { idle, running } from "../testing/scenes.js";

it("counts a task's end once, however often its agent repeats it", () => {
  const { world, agent, app } = running();
  world.inOneTurn(() => agent.say(agent.update(app, "t1", "TASK_FAILED")));
  agent.reregister();
  expect([...world.state.counters.taskEnds]).toEqual([["TASK_FAILED", 1]]);
});

it.each([
  [false, "TASK_LOST", "TASK_LOST"],
  [true, "TASK_UNREACHABLE", "TASK_GONE_BY_OPERATOR"],
])(
  "counts an orphaned agent's task as its framework heard of it (partition-aware: %s)",
  (partitionAware, first, end) => {
    const { world, agent } = running({ partitionAware });
    agent.becomeOrphaned();
    const { taskEnds, taskEndReasons, happenings } = world.state.counters;
    expect([...taskEnds]).toEqual([[end, 1]]);
    expect(taskEndReasons.of(`${first}/SOURCE_MASTER/REASON_AGENT_REMOVED`)).toBe(1);
    expect(happenings.of("agentMarkedUnreachable")).toBe(1);
  },
);

it("counts a launch for each valid task, and a refused task for the cluster alone", () => {
  const { world, agent, app } = idle();
  app.launch(agent, ["t1", "t2", "t1"]);
  const { counters, frameworks } = world.state;
  const own = counters.of(frameworks.get(app.id));
  expect([...own.operations]).toEqual([["LAUNCH", 2]]);
  expect([[...counters.taskEnds], [...own.taskEnds]]).toEqual([[["TASK_ERROR", 1]], []]);
});
