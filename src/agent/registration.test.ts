import { describe, expect, it } from "vitest";
import { ShutdownFrameworkAckMessage } from "../wire/generated/holdfast.js";
import * as internal from "../wire/generated/internal.js";
import { createFixture, createRegisteredFixture, WAIT } from "./testing/fixture.js";
import { AGENT_ID, framework, shellTask } from "./testing/scripted-master.js";

describe("registration", () => {
  it("describes the agent, and is repeated until a master that starts late accepts it", async () => {
    const { master, start } = await createFixture();
    await master.stopListening();
    master.acceptsAgents = false;
    const agent = await start({ master: `localhost:${master.port}`, attributes: "rack:a" });
    await master.start();
    const registration = await master.nth(internal.RegisterSlaveMessage, 1);
    master.acceptsAgents = true;

    expect(await agent.registered).toBe(AGENT_ID.value);
    expect(master.received[0]?.from).toBe(`slave(1)@127.0.0.1:${agent.port}`);
    expect(registration).toMatchObject({
      version: "1.12.0",
      acknowledges_shutdown: true,
      agent_capabilities: [
        { type: "MULTI_ROLE" },
        { type: "HIERARCHICAL_ROLE" },
        { type: "RESERVATION_REFINEMENT" },
        { type: "RESOURCE_PROVIDER" },
        { type: "RESIZE_VOLUME" },
        { type: "AGENT_OPERATION_FEEDBACK" },
        { type: "AGENT_DRAINING" },
        { type: "TASK_RESOURCE_LIMITS" },
      ],
      slave: {
        hostname: "agent.test",
        port: agent.port,
        attributes: [{ name: "rack", text: { value: "a" } }],
      },
    });
    expect(registration.slave.resources?.map(({ name }) => name).sort()).toEqual([
      "cpus",
      "disk",
      "mem",
      "ports",
    ]);
  });

  it("is renewed when the link breaks", async () => {
    const { master } = await createRegisteredFixture();
    await master.stopListening();
    await master.start();
    expect((await master.nth(internal.ReregisterSlaveMessage)).slave.id).toEqual(AGENT_ID);
  });

  it("is renewed, under the agent's own id, when the master gives it another", async () => {
    const { master } = await createRegisteredFixture();
    master.send(internal.SlaveRegisteredMessage, { slave_id: { value: "another" } });
    expect((await master.nth(internal.ReregisterSlaveMessage)).slave.id).toEqual(AGENT_ID);
  });

  it("is not settled by the answer to an earlier agent's re-registration", async () => {
    const { master, start } = await createFixture();
    master.acceptsAgents = false;
    const agent = await start();
    await master.nth(internal.RegisterSlaveMessage);
    master.send(internal.SlaveReregisteredMessage, { slave_id: { value: "earlier" } });
    master.acceptsAgents = true;
    expect(await agent.registered).toBe(AGENT_ID.value);
  });

  it("is renewed, on a new connection, when pings stop", async () => {
    const { master, start } = await createFixture();
    master.pingTimeoutSeconds = 0.2;
    await start();
    await master.nth(internal.ReregisterSlaveMessage);
    expect(master.received.at(-1)?.connection.id).toBeGreaterThan(1);
  });

  it("lists live tasks and unacknowledged ended ones, and then repeats their updates", async () => {
    const { master } = await createRegisteredFixture();
    master.launch(shellTask("acknowledged", "true"));
    await master.update("acknowledged", "TASK_FINISHED");
    master.acknowledgesUpdates = false;
    master.launch(shellTask("live", WAIT));
    master.launch(shellTask("ended", "true"));
    const starting = await master.update("ended", "TASK_STARTING");
    await expect.poll(async () => (await master.inventory()).tasks?.at(-1)?.state).toBe("TASK_FINISHED");

    const inventory = await master.inventory();
    expect(inventory).toMatchObject({ acknowledges_shutdown: true, frameworks: [framework()] });
    expect(inventory.tasks).toMatchObject([
      { name: "live", state: "TASK_RUNNING", status_update_state: "TASK_STARTING" },
      { name: "ended", status_update_state: "TASK_STARTING", status_update_uuid: starting.uuid },
    ]);
    expect(master.updates("ended").at(-1)).toMatchObject({
      uuid: starting.uuid,
      latest_state: "TASK_FINISHED",
    });

    master.acknowledgesUpdates = true;
    master.acknowledge(starting);
    await master.update("ended", "TASK_FINISHED");
    expect(master.states("ended")).toEqual(["TASK_STARTING", "TASK_RUNNING", "TASK_FINISHED"]);
  });

  it("is followed by an answer for each task that the master wrongly thinks is here", async () => {
    const { master } = await createRegisteredFixture();
    master.launch(shellTask("here", WAIT));
    await master.update("here", "TASK_RUNNING");
    const asking = (...ids: string[]) =>
      ids.map((value) => ({ task_id: { value }, state: "TASK_STAGING" as const }));
    const aware = framework("g", { capabilities: [{ type: "PARTITION_AWARE" }] });
    master.reconciliations = [
      { framework_id: { value: "f" }, statuses: asking("here", "lost") },
      { framework_id: { value: "g" }, framework: aware, statuses: asking("dropped") },
    ];
    await master.inventory();
    expect(master.states("here")).toEqual(["TASK_STARTING", "TASK_RUNNING"]);
    expect(master.updates("lost")[0]?.status).toMatchObject({
      state: "TASK_LOST",
      reason: "REASON_RECONCILIATION",
    });
    expect(master.states("dropped")).toEqual(["TASK_DROPPED"]);
  });

  it("carries a framework's updated description", async () => {
    const { master } = await createRegisteredFixture();
    master.launch(shellTask("t", WAIT));
    const framework_info = framework("f", { name: "renamed" });
    master.send(internal.UpdateFrameworkMessage, { framework_id: { value: "f" }, framework_info });
    expect((await master.inventory()).frameworks).toEqual([framework_info]);
  });
});

describe("the agent ignores", () => {
  it("other senders, malformed messages, and launches for another agent", async () => {
    const { master } = await createRegisteredFixture();
    const launch = { framework: framework(), task: shellTask("t", WAIT) };
    master.send(internal.RunTaskMessage, launch, `other@127.0.0.1:${master.port}`);
    master.send(internal.ShutdownMessage, {}, `master(1)@127.0.0.1:${master.port}`);
    master.sendBytes(internal.RunTaskMessage.name, Uint8Array.of(0xff, 0xff));
    master.sendBytes("mesos.internal.NoSuchMessage", new Uint8Array());
    master.launch(shellTask("t", WAIT, { agent_id: { value: "another" } }));
    const inventory = await master.inventory();
    expect(inventory.slave.id).toEqual(AGENT_ID);
    expect(inventory.tasks).toBeUndefined();
  });

  it("a launch on an old connection that a shutdown has overtaken, and shows that it did", async () => {
    const { master } = await createRegisteredFixture();
    const old = master.switchConnection();
    master.shutDownFramework();
    await master.nth(ShutdownFrameworkAckMessage);
    master.received.length = 0;
    master.send(
      internal.RunTaskMessage,
      { framework: framework(), task: shellTask("t", WAIT) },
      master.pid,
      old,
    );
    expect((await master.nth(internal.ReregisterSlaveMessage)).tasks).toBeUndefined();
    expect(master.updates("t")).toEqual([]);
  });
});
