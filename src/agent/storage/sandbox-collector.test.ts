import { existsSync, realpathSync, utimesSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { announce, createRegisteredFixture, WAIT } from "../testing/fixture.js";
import { shellTask } from "../testing/scripted-master.js";
import { maxAgeMs } from "./sandbox-collector.js";

describe("sandbox clean-up", () => {
  it("comes sooner on a fuller disk", () => {
    const ages = [0, 0.5, 0.75, 1].map((used) => maxAgeMs({ gcDelayMs: 1000, gcDiskHeadroom: 0.25 }, used));
    expect(ages).toEqual([750, 250, 0, 0]);
  });

  it("counts from a run's end, also after a restart, and spares live runs however old", async () => {
    const { master, agent, sandbox, pidOf, startRegistered } = await createRegisteredFixture();
    master.launch(shellTask("live", `${announce()}; ${WAIT}`));
    master.launchGroup([shellTask("a", `${announce()}; ${WAIT}`)]);
    master.launch(shellTask("recent", "touch -t 197101010000 ."));
    master.launch(shellTask("stale", "true"));
    await Promise.all([pidOf("live"), pidOf("pod/a")]);
    await Promise.all(["recent", "stale"].map((id) => master.update(id, "TASK_FINISHED")));
    await master.ping();
    await agent.stop({ killTasks: false });

    const age = (id: string) => utimesSync(realpathSync(sandbox(id)), 0, 0);
    for (const id of ["live", "pod", "stale"]) age(id);
    await startRegistered({ gc_delay: "520weeks", disk_watch_interval: "10ms" });
    await expect.poll(() => existsSync(sandbox("stale").replace("/runs/latest", ""))).toBe(false);
    expect(existsSync(sandbox("recent"))).toBe(true);
    // This takes another round, so the first one has been through every sandbox.
    age("recent");
    await expect.poll(() => existsSync(sandbox("recent"))).toBe(false);
    expect(["live", "pod/a"].map((id) => existsSync(`${sandbox(id)}/pid`))).toEqual([true, true]);
  });
});
