import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { HealthCheck } from "../../wire/generated/mesos.js";
import { announce, createRegisteredFixture, isRunning, serve, WAIT } from "../testing/fixture.js";
import { type ScriptedMaster, shellTask } from "../testing/scripted-master.js";

const SOON = { delay_seconds: 0, interval_seconds: 0.02 };

const checked = (id: string, health: HealthCheck) =>
  shellTask(id, WAIT, { health_check: { ...SOON, grace_period_seconds: 0, ...health } });

/** Without the repeats that a slow machine can cause. */
function statuses(master: ScriptedMaster, id: string, reason: string) {
  const all = master
    .updates(id)
    .map(({ status }) => status)
    .filter((status) => status.reason === reason);
  return [...new Map(all.map((status) => [String(status.uuid), status])).values()];
}

const health = (master: ScriptedMaster, id: string) =>
  statuses(master, id, "REASON_TASK_HEALTH_CHECK_STATUS_UPDATED").map(({ healthy }) => healthy);

describe("a health check", () => {
  it("over HTTP reports each change, and kills after failures in a row", async () => {
    const { master } = await createRegisteredFixture();
    const answers = [200, 200, 500, 204, 404, 503];
    const port = await serve(({ url }, response) => {
      if (url === "/moved") response.writeHead(302, { Location: "/ok" }).end();
      else response.writeHead(answers.shift() ?? 200).end();
    });
    master.launch(checked("t", { type: "HTTP", http: { port, path: "/moved" }, consecutive_failures: 2 }));
    const { status } = await master.update("t", "TASK_KILLED");
    expect(status).toMatchObject({ healthy: false, message: expect.stringContaining("HTTP 503") });
    expect(health(master, "t")).toEqual([true, false, true, false, false]);
  });

  it("that fails is told with the end of its output, on one line, however it ends", async () => {
    const { master } = await createRegisteredFixture();
    const port = await serve((_request, response) => response.writeHead(503).write("No\r\ndatabase"));
    const once = (id: string, health: HealthCheck) =>
      master.launch(checked(id, { ...health, consecutive_failures: 1 }));
    once("endless", { http: { port } });
    once("long", {
      command: { value: "seq 100000 > /dev/stdout; printf '\\033[2Jend' >&2; sleep 600 & exit 1" },
    });
    once("silent", { command: { value: "exit 2" } });
    const messageOf = async (id: string) => (await master.update(id, "TASK_KILLED")).status.message;
    expect(await messageOf("endless")).toContain('HTTP 503, with the output "No database". ');
    expect(await messageOf("long")).toMatch(
      /status 1, with the output "\.\.\.[\d ]{980,} 100000 \[2Jend"\. /,
    );
    expect((await messageOf("long"))?.length).toBeLessThan(1200);
    expect(await messageOf("silent")).toContain("status 2. ");
  });

  it("waits for its delay, and forgives failures in its grace period until the first success", async () => {
    const { master, read, sandbox } = await createRegisteredFixture();
    const command = { value: "touch tried; rm ready" };
    master.launch(checked("delayed", { command, consecutive_failures: 1, delay_seconds: 1e9 }));
    master.launch(checked("t", { command, consecutive_failures: 1, grace_period_seconds: 3600 }));
    await read("t", "tried");
    writeFileSync(join(sandbox("t"), "ready"), "");
    await master.update("t", "TASK_KILLED");
    expect(health(master, "t")).toEqual([true, false]);
    expect(master.states("delayed")).toEqual(["TASK_STARTING", "TASK_RUNNING"]);
  });

  it("fails at its timeout, and its command never outlives the task", async () => {
    const { master, pidOf } = await createRegisteredFixture();
    const port = await serve(() => {});
    master.launch(checked("silent", { http: { port }, timeout_seconds: 0.05, consecutive_failures: 1 }));
    master.launch(
      checked("t", { command: { value: `${announce("check")}; sleep 600` }, timeout_seconds: 0 }),
    );
    expect((await master.update("silent", "TASK_KILLED")).status.message).toContain("more than 0.05 s");
    const pid = await pidOf("t", "check");
    master.kill("t");
    await master.update("t", "TASK_KILLED");
    expect(isRunning(pid)).toBe(false);
  });

  it("over TCP goes on after the agent restarts", async () => {
    const { master, agent, startRegistered } = await createRegisteredFixture();
    master.launch(checked("t", { type: "TCP", tcp: { port: master.port }, consecutive_failures: 1 }));
    await expect.poll(() => health(master, "t")).toEqual([true]);
    await agent.stop({ killTasks: false });
    await master.stopListening();
    const restarted = startRegistered({ port: String(agent.port) });
    const state = () => fetch(`http://127.0.0.1:${agent.port}/state`).then((answer) => answer.text());
    await expect.poll(state).toContain("TASK_KILLED");
    await master.start();
    await restarted;
    await master.update("t", "TASK_KILLED");
    expect(health(master, "t")).toEqual([true, false]);
  });
});

it("a general check reports each new result, and never kills", async () => {
  const { master, release } = await createRegisteredFixture();
  const port = await serve((_request, response) => response.writeHead(418).end());
  const command = { value: "echo >> runs; [ $(wc -l < runs) -gt 3 ] || exit 4" };
  master.launch(shellTask("command", WAIT, { check: { ...SOON, type: "COMMAND", command: { command } } }));
  master.launch(shellTask("http", WAIT, { check: { ...SOON, type: "HTTP", http: { port } } }));
  master.launch(shellTask("tcp", WAIT, { check: { ...SOON, type: "TCP", tcp: { port } } }));
  const results = (id: string) =>
    statuses(master, id, "REASON_TASK_CHECK_STATUS_UPDATED").map(({ check_status }) => check_status);
  await expect
    .poll(() => ["command", "http", "tcp"].flatMap(results))
    .toEqual([
      { type: "COMMAND", command: { exit_code: 4 } },
      { type: "COMMAND", command: { exit_code: 0 } },
      { type: "HTTP", http: { status_code: 418 } },
      { type: "TCP", tcp: { succeeded: true } },
    ]);
  await release("http");
  expect((await master.update("http", "TASK_FINISHED")).status.check_status).toEqual({
    type: "HTTP",
    http: {},
  });
});
