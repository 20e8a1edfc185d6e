import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ResourcesRecord } from "../../wire/generated/checkpoint.js";
import * as internal from "../../wire/generated/internal.js";
import type { Offer_Operation, Resource, UUID } from "../../wire/generated/mesos.js";
import { parseUuid } from "../../wire/uuid.js";
import { encodeCheckpoint } from "../checkpoint/format.js";
import { announce, createFixture, WAIT } from "../testing/fixture.js";
import { PlayedExecutor, statusOf } from "../testing/played-executor.js";
import { AGENT_ID, eventually, framework, POD, shellTask } from "../testing/scripted-master.js";

const newUuid = () => ({ value: parseUuid(randomUUID()) });

const disk = (value: number): Resource => ({
  name: "disk",
  type: "SCALAR",
  scalar: { value },
  reservations: [{ type: "DYNAMIC", role: "db/main" }],
});

const volume = (id = "v", size = 10): Resource => ({
  ...disk(size),
  disk: { persistence: { id }, volume: { container_path: "data", mode: "RW" } },
});

const create = (...volumes: Resource[]): Offer_Operation => ({ type: "CREATE", create: { volumes } });
const destroy = (...volumes: Resource[]): Offer_Operation => ({ type: "DESTROY", destroy: { volumes } });

/** An agent with 100 MB of disk reserved. */
async function createReserved(flags: Record<string, string> = {}) {
  const fixture = await createFixture();
  const { master, workDir } = fixture;
  const agent = await fixture.startRegistered(flags);
  const version = () => master.all(internal.UpdateSlaveMessage).at(-1)?.resource_version_uuid ?? newUuid();
  const send = (operation_info: Offer_Operation, uuid = version()) => {
    const operation_uuid = newUuid();
    master.send(internal.ApplyOperationMessage, {
      operation_info,
      operation_uuid,
      resource_version_uuid: { uuid },
    });
    return operation_uuid;
  };
  const statusFor = async (uuid: UUID) => {
    const isAnswer = ({ operation_uuid }: internal.UpdateOperationStatusMessage) =>
      String(operation_uuid?.value) === String(uuid.value);
    return (await eventually(() => master.all(internal.UpdateOperationStatusMessage).find(isAnswer))).status;
  };
  const apply = async (operation: Offer_Operation, uuid?: UUID) => {
    const registrations = master.all(internal.UpdateSlaveMessage).length;
    const operation_uuid = send(operation, uuid);
    const status = await statusFor(operation_uuid);
    master.send(internal.AcknowledgeOperationStatusMessage, {
      operation_uuid,
      status_uuid: status.uuid ?? newUuid(),
    });
    if (status.state !== "OPERATION_FINISHED") await master.nth(internal.UpdateSlaveMessage, registrations);
    return status;
  };
  const run = async (id: string, command: string, resources: Resource[]) => {
    master.launch(shellTask(id, command, { resources }));
    await master.update(id, "TASK_FINISHED");
    return fixture.read(id, "stdout");
  };
  await apply({ type: "RESERVE", reserve: { resources: [disk(100)] } });
  return {
    ...fixture,
    agent,
    version,
    send,
    statusFor,
    apply,
    run,
    data: join(workDir, "volumes/roles/db main/v"),
  };
}

describe("a persistent volume", () => {
  it("keeps its data through tasks, resizing, restarts and clean-up, until it is destroyed", async () => {
    const { master, agent, apply, send, run, data, workDir, startRegistered } = await createReserved();
    await apply(create(volume()));
    mkdirSync(join(workDir, "other"));
    writeFileSync(join(workDir, "other/file"), "");
    await run("writer", `echo kept > data/file; ln -s ${workDir}/other data/link`, [volume()]);
    await apply({ type: "GROW_VOLUME", grow_volume: { volume: volume(), addition: disk(20) } });
    await apply({
      type: "SHRINK_VOLUME",
      shrink_volume: { volume: volume("v", 30), subtract: { value: 5 } },
    });
    await master.ping();
    await agent.stop({ killTasks: false });

    await startRegistered({ gc_delay: "0secs", disk_watch_interval: "1hrs" });
    await expect.poll(() => existsSync(join(workDir, "slaves"))).toBe(false);
    const resized = volume("v", 25);
    expect((await master.inventory()).checkpointed_resources).toEqual([resized, disk(75)]);
    expect(await run("reader", "cat data/file", [resized])).toBe("kept\n");

    send(destroy(resized));
    send(create(volume()));
    expect(await run("successor", "ls data/", [volume()])).toBe("");
    expect((await apply(destroy(volume()))).state).toBe("OPERATION_FINISHED");
    expect([existsSync(data), existsSync(join(workDir, "other/file"))]).toEqual([false, true]);
  });

  it("is shared among tasks and groups, and cannot be destroyed under them", async () => {
    const { master, apply, run, pidOf, data } = await createReserved();
    const shared = { ...volume(), shared: {} };
    await apply(create(shared));
    master.launchGroup([shellTask("a", `echo pod > data/file; ${announce()}; ${WAIT}`)], {
      ...POD,
      resources: [shared],
    });
    await pidOf("pod/a");
    expect(await run("reader", "cat data/file", [shared])).toBe("pod\n");
    expect((await apply(destroy(shared))).message).toContain("still uses");
    expect(readdirSync(data)).toEqual(["file"]);
  });

  it("is in a custom executor's sandbox for as long as its task lives", async () => {
    const { master, agent, apply, pidOf, sandbox } = await createReserved();
    await apply(create(volume()));
    const executor = { executor_id: { value: "e" }, command: { value: `${announce()}; ${WAIT}` } };
    master.launch(shellTask("t", "", { command: undefined, executor, resources: [volume()] }));
    await pidOf("e");
    const played = await new PlayedExecutor(`127.0.0.1:${agent.port}`).subscribe();
    await played.event("LAUNCH");
    expect(readdirSync(sandbox("e"))).toContain("data");
    await played.update(statusOf("t", "TASK_FINISHED"));
    expect(readdirSync(sandbox("e"))).not.toContain("data");
  });

  it("on a mount disk is emptied, and the mount point stays", async () => {
    const source = { type: "MOUNT", mount: { root: "mnt" } } as const;
    const space = { ...disk(50), disk: { source } };
    const declared = [
      { ...disk(1024), reservations: [] },
      { ...space, reservations: [] },
    ];
    const { apply, run, workDir } = await createReserved({ resources: JSON.stringify(declared) });
    const mounted = { ...space, disk: { ...volume().disk, source } };
    await apply({ type: "RESERVE", reserve: { resources: [space] } });
    await apply(create(mounted));
    await run("t", "mkdir data/dir; touch data/dir/file; chmod 500 data/dir", [mounted]);
    expect(readdirSync(join(workDir, "mnt"))).toEqual(["dir"]);
    await apply(destroy(mounted));
    expect(readdirSync(join(workDir, "mnt"))).toEqual([]);
  });

  it("is deleted by the next agent if a crash cut its DESTROY short", async () => {
    const { agent, apply, statusFor, data, workDir, startRegistered } = await createReserved();
    await apply(create(volume()));
    await agent.stop({ killTasks: false });
    const operation = {
      agent_id: AGENT_ID,
      info: destroy(volume()),
      uuid: newUuid(),
      latest_status: { state: "OPERATION_PENDING" },
    } as const;
    const record = { resources: [disk(100)], operations: [operation], doomed_volumes: [volume()] };
    writeFileSync(join(workDir, "checkpoints/resources"), encodeCheckpoint(ResourcesRecord, record));
    await startRegistered();
    expect((await statusFor(operation.uuid)).state).toBe("OPERATION_FINISHED");
    expect(existsSync(data)).toBe(false);
  });

  it("stops an agent from starting with too little disk for it", async () => {
    const { agent, start } = await createReserved();
    await agent.leave();
    await expect(start({ resources: "disk:50" })).rejects.toThrow("do not fit its resources");
  });
});

describe("an operation", () => {
  it("that is wrong fails, changes nothing, and has the master read the resources again", async () => {
    const { master, apply, version, data, workDir } = await createReserved();
    await apply(create(volume()));
    writeFileSync(join(data, "file"), "kept");
    symlinkSync("nowhere", join(workDir, "volumes/roles/db main/blocked"));
    const stale = version();
    const moved = { ...volume(), reservations: [{ type: "DYNAMIC", role: "web" }] } as const;
    const wrong: Offer_Operation[] = [
      {},
      { type: "LAUNCH" },
      { type: "RESERVE", reserve: { resources: [disk(5000)] } },
      { type: "RESERVE", reserve: { resources: [disk(Number.NaN)] } },
      {
        type: "RESERVE",
        reserve: { resources: [{ ...disk(1), reservations: [{ type: "STATIC", role: "a" }] }] },
      },
      { type: "RESERVE", reserve: { source: [volume()], resources: [moved] } },
      { type: "UNRESERVE", unreserve: { resources: [volume()] } },
      { type: "CREATE_DISK", create_disk: { source: disk(1), target_type: "MOUNT" } },
      ...["v", "..", "../v", "blocked"].map((id) => create(volume(id))),
      destroy(volume("unknown")),
    ];
    for (const operation of wrong)
      expect((await apply(operation)).state, JSON.stringify(operation)).toBe("OPERATION_FAILED");
    expect((await apply(destroy(volume()), stale)).state).toBe("OPERATION_DROPPED");
    expect(master.all(internal.ReregisterSlaveMessage).at(-1)?.checkpointed_resources).toEqual([
      volume(),
      disk(90),
    ]);
    expect(readFileSync(join(data, "file"), "utf8")).toBe("kept");

    master.send(internal.RunTaskMessage, {
      framework: framework(),
      task: shellTask("stale", "true"),
      resource_version_uuids: [{ uuid: stale }],
    });
    master.launch(shellTask("unknown", "true", { resources: [volume("unknown")] }));
    expect((await master.update("stale", "TASK_LOST")).status.reason).toBe("REASON_INVALID_OFFERS");
    expect((await master.update("unknown", "TASK_LOST")).status.reason).toBe("REASON_RESOURCES_UNKNOWN");
  });

  it("is reported until acknowledged, across a restart, and an unknown one as dropped", async () => {
    const { master, agent, send, statusFor, startRegistered } = await createReserved();
    const operation_uuid = send({ ...create(volume()), id: { value: "mine" } });
    const status = await statusFor(operation_uuid);
    await agent.stop({ killTasks: false });
    master.received.length = 0;
    await startRegistered();
    expect(await statusFor(operation_uuid)).toEqual({ ...status, operation_id: { value: "mine" } });
    expect((await master.nth(internal.UpdateSlaveMessage)).operations?.operations).toMatchObject([
      { uuid: operation_uuid },
    ]);

    const unknown = newUuid();
    master.send(internal.ReconcileOperationsMessage, {
      operations: [{ operation_uuid }, { operation_uuid: unknown }],
    });
    expect((await statusFor(unknown)).state).toBe("OPERATION_DROPPED");
    master.send(internal.AcknowledgeOperationStatusMessage, {
      operation_uuid,
      status_uuid: status.uuid ?? unknown,
    });
    await master.inventory();
    expect(master.all(internal.UpdateSlaveMessage).at(-1)?.operations).toEqual({});
  });
});
