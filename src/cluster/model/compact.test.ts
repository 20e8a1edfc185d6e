import { expect, it } from "vitest";
import { idle } from "../testing/scenes.js";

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
    const kept = tasks.map((task) => task.statuses[0]?.container_status);
    expect(kept).toEqual(reported);
    expect(kept[1]?.network_infos).toBe(kept[0]?.network_infos);
  };
  check();
  agent.reachable = false;
  world.restart();
  check();
});
