import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import type { ExecutorInfo, Offer, Offer_Operation, Resource } from "../src/wire/generated/mesos.js";
import type { TestCluster } from "./support/cluster.js";
import { test } from "./support/fixture.js";
import { scalar, shellTask, type TestScheduler } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

const ECHO_EXECUTOR = new URL("../src/agent/testing/echo-executor.mjs", import.meta.url).href;

const EXECUTOR: ExecutorInfo = {
  executor_id: { value: "echo" },
  resources: [scalar("cpus", 0.5), scalar("mem", 32)],
  command: { value: `'${process.execPath}' echo-executor.mjs`, uris: [{ value: decodeURI(ECHO_EXECUTOR) }] },
  shutdown_grace_period: { nanoseconds: 3600e9 },
};

const usedCpus = async ({ master }: TestCluster) => (await master.state()).slaves[0]?.used_resources.cpus;

const accept = (scheduler: TestScheduler, offer: Offer, ...operations: Offer_Operation[]) =>
  scheduler.call({
    type: "ACCEPT",
    accept: { offer_ids: [offer.id], operations, filters: { refuse_seconds: 0 } },
  });

describe("the bundled agent", () => {
  test("keeps a custom executor through kill -9, and a teardown waits for its process", async ({
    cluster,
  }) => {
    await cluster.startMaster();
    const agent = await cluster.startAgent({ executor_reregistration_timeout: "1hrs" });
    const scheduler = await cluster.subscribe({ checkpoint: true });
    const offer = await scheduler.nextOffer();
    const { agent_id } = offer;
    await scheduler.launch(offer, shellTask(offer, "t", "", { command: undefined, executor: EXECUTOR }));
    await scheduler.waitForUpdate("t", "TASK_RUNNING");
    const data = Uint8Array.of(0, 200);
    await scheduler.call({ type: "MESSAGE", message: { agent_id, executor_id: EXECUTOR.executor_id, data } });
    expect(
      (await waitFor("the echo", () => scheduler.events.find(({ message }) => message))).message?.data,
    ).toEqual(data);

    await agent.restart();
    await scheduler.call({ type: "KILL", kill: { task_id: { value: "t" } } });
    expect((await scheduler.waitForUpdate("t", "TASK_KILLED")).source).toBe("SOURCE_EXECUTOR");

    const sandbox = join(
      cluster.dir,
      "agent-1/slaves",
      agent_id.value,
      "frameworks",
      scheduler.frameworkId,
      "executors/echo/runs/latest",
    );
    await scheduler.call({ type: "TEARDOWN" });
    await waitFor("SHUTDOWN to reach the executor", () => existsSync(join(sandbox, "told")));
    expect([await usedCpus(cluster), (await cluster.master.removals()).length]).toEqual([0.5, 1]);
    writeFileSync(join(sandbox, "released"), "");
    await waitFor("the removal to finish", async () => (await cluster.master.removals()).length === 0);
    expect(await usedCpus(cluster)).toBe(0);
  });

  test("keeps a pod through kill -9, and gives everything back when one task is killed", async ({
    cluster,
  }) => {
    await cluster.startMaster();
    const agent = await cluster.startAgent();
    const scheduler = await cluster.subscribe({ checkpoint: true });
    const offer = await scheduler.nextOffer();
    const executor: ExecutorInfo = {
      type: "DEFAULT",
      executor_id: { value: "pod" },
      framework_id: offer.framework_id,
      resources: [scalar("cpus", 0.5), scalar("mem", 32), scalar("disk", 16)],
    };
    const resources = [scalar("cpus", 0.5), scalar("mem", 32)];
    const tasks = ["a", "b"].map((id) => shellTask(offer, id, "sleep 600", { resources }));
    await accept(scheduler, offer, {
      type: "LAUNCH_GROUP",
      launch_group: { executor, task_group: { tasks } },
    });
    await scheduler.waitForUpdate("b", "TASK_RUNNING");
    await agent.restart();
    expect(await usedCpus(cluster)).toBe(1.5);

    await scheduler.call({ type: "KILL", kill: { task_id: { value: "a" } } });
    await scheduler.waitForUpdate("b", "TASK_KILLED");
    const { failure } = await waitFor("the executor's end", () =>
      scheduler.events.find((event) => event.failure),
    );
    expect(failure).toMatchObject({ executor_id: { value: "pod" }, status: 0 });
    expect(await usedCpus(cluster)).toBe(0);
  });

  test("offers a volume with its data after kill -9, and deletes it on DESTROY", async ({ cluster }) => {
    await cluster.startMaster();
    const agent = await cluster.startAgent();
    const scheduler = await cluster.subscribe({
      checkpoint: true,
      roles: ["db"],
      capabilities: [{ type: "MULTI_ROLE" }, { type: "RESERVATION_REFINEMENT" }],
    });
    const reserved: Resource = { ...scalar("disk", 64), reservations: [{ type: "DYNAMIC", role: "db" }] };
    const volume: Resource = {
      ...reserved,
      disk: { persistence: { id: "v" }, volume: { container_path: "data", mode: "RW" } },
    };
    const appending = (offer: Offer, id: string): Offer_Operation => {
      const resources = [scalar("cpus", 2), scalar("mem", 1024), volume];
      return {
        type: "LAUNCH",
        launch: { task_infos: [shellTask(offer, id, `echo ${id} >> data/log`, { resources })] },
      };
    };
    const spent = new Set<string>();
    const offerOfVolume = async () => {
      const offer = await waitFor("the volume's offer", () => {
        for (const { rescind } of scheduler.events) if (rescind) spent.add(rescind.offer_id.value);
        return scheduler.offers.find(
          ({ id, resources }) => !spent.has(id.value) && resources?.some(({ disk }) => disk),
        );
      });
      spent.add(offer.id.value);
      return offer;
    };

    const first = await scheduler.nextOffer();
    await accept(
      scheduler,
      first,
      { type: "RESERVE", reserve: { resources: [reserved] } },
      { type: "CREATE", create: { volumes: [volume] } },
      appending(first, "one"),
    );
    await scheduler.waitForUpdate("one", "TASK_FINISHED");
    await offerOfVolume();
    await agent.restart();
    const second = await offerOfVolume();
    await accept(scheduler, second, appending(second, "two"));
    await scheduler.waitForUpdate("two", "TASK_FINISHED");
    const data = join(cluster.dir, "agent-1/volumes/roles/db/v");
    expect(readFileSync(join(data, "log"), "utf8")).toBe("one\ntwo\n");

    await accept(scheduler, await offerOfVolume(), {
      type: "DESTROY",
      id: { value: "end" },
      destroy: { volumes: [volume] },
    });
    const event = await waitFor("feedback", () =>
      scheduler.events.find((each) => each.update_operation_status),
    );
    expect(event.update_operation_status?.status).toMatchObject({
      operation_id: { value: "end" },
      state: "OPERATION_FINISHED",
    });
    expect(existsSync(data)).toBe(false);
  });
});
