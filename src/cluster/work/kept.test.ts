import { expect, it } from "vitest";
import { LazyTask } from "../../wire/deferred.js";
import { Task as WireTask } from "../../wire/generated/mesos.js";
import { decode, encode } from "../../wire/protobuf.js";
import { idle, shownTasks } from "../testing/scenes.js";
import { statusesOf } from "./task.js";

it("keeps each task's container as reported, with one copy of a network that they have in common", () => {
  const { world, agent, app } = idle();
  const reported = ["10.0.0.1", "10.0.0.1", "10.0.0.2"].map((ip_address, index) => ({
    container_id: { value: `c${index}` },
    executor_pid: index,
    network_infos: [{ ip_addresses: [{ ip_address }] }],
  }));
  for (const [index, container] of reported.entries()) {
    app.launch(agent, `t${index}`);
    agent.update(app, `t${index}`, "TASK_RUNNING", { container });
  }
  const check = () => {
    const tasks = [...(world.state.frameworks.get(app.id)?.tasks.values() ?? [])].flat();
    const kept = tasks.map((task) => statusesOf(task)[0]?.container_status);
    expect(kept).toEqual(reported);
    expect(kept[1]?.network_infos).toBe(kept[0]?.network_infos);
  };
  check();
  agent.reachable = false;
  world.restart();
  check();
});

it("takes a listed task whose statuses are malformed, and says that it ignored them", () => {
  const { world, agent, app } = idle();
  app.launch(agent, "t1");
  const [task] = agent.tasks;
  const statuses = [{ task_id: task.task_id, state: "TASK_RUNNING", message: "spoil" }];
  const bytes = Buffer.from(encode(WireTask, { ...task, state: "TASK_RUNNING", statuses }));
  bytes[bytes.indexOf("spoil") - 1] = 100;
  agent.reregister({ tasks: [decode(LazyTask, bytes)] });
  expect(shownTasks({ world, app })).toEqual(["t1 TASK_RUNNING"]);
  expect(world.effects).toContainEqual(
    expect.objectContaining({ level: "warn", message: expect.stringContaining("malformed statuses") }),
  );
});
