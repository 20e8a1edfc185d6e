import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { HOLDFAST_VERSION } from "../src/version.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { SCHEDULER_PATH, scalar, shellTask } from "./support/scheduler.js";

const SECRET = "hunter2";

/** Every line is a record, but for the one in which `Daemon` notes a clean exit. */
const recordsOf = (log: string) =>
  log
    .replace("[master ended: status 0]\n", "")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test("a task adds two lines to the master's log, and a repeated mistake ten and a count", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const app = await cluster.subscribe();
  const offer = await app.nextOffer();
  const ids = ["t1", "t2", "t3"];
  await app.launch(
    offer,
    ...ids.map((id) => shellTask(offer, id, "true", { resources: [scalar("cpus", 0.1)] })),
  );
  for (const id of ids) {
    await app.waitForUpdate(id, "TASK_RUNNING");
    agent.endTask(app.frameworkId, id, "TASK_FAILED");
    await app.waitForUpdate(id, "TASK_FAILED");
  }
  for (let index = 0; index < 30; index++)
    await app.call({ type: "REVIVE", revive: { roles: [`foreign-${index}${"x".repeat(5000)}`] } });
  app.disconnect();

  await expect.poll(() => master.log).toContain("Framework disconnected");
  const records = recordsOf(master.log);
  const kinds = records.map(({ msg }) => msg.split(":")[0]);
  expect(records.slice(0, 2)).toMatchObject([
    { msg: "Master is listening", version: HOLDFAST_VERSION },
    { msg: "Recovered from the registry", tasks: 0 },
  ]);
  expect(
    kinds.slice(kinds.indexOf("Framework subscribed") + 1, kinds.indexOf("Framework disconnected")),
  ).toEqual([
    ...ids.map(() => "Task launched"),
    ...ids.map(() => "Task failed"),
    ...Array(10).fill("Ignored a scheduler's call"),
  ]);
  for (const record of records) {
    expect(record).toMatchObject({ program: "master", level: expect.any(String), time: expect.any(String) });
    expect(record.msg.length).toBeLessThan(2100);
  }
  await master.kill("SIGTERM");
  await expect
    .poll(() => recordsOf(master.log).at(-1))
    .toMatchObject({ name: "Ignored a scheduler's call", count: 20 });
});

test("both logs and the metrics tell of a failing health check, and of its task's end", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const agent = await cluster.startAgent({
    hostname: "node-7",
    gc_delay: "0secs",
    disk_watch_interval: "50ms",
  });
  const app = await cluster.subscribe({ name: "shop" });
  const offer = await app.nextOffer();
  const checked = (id, consecutive_failures, interval_seconds) =>
    shellTask(offer, id, "sleep 600", {
      resources: [scalar("cpus", 0.1)],
      health_check: {
        ...{ delay_seconds: 0, grace_period_seconds: 0, consecutive_failures, interval_seconds },
        type: "COMMAND",
        command: { value: "echo no database > /dev/stderr; exit 3" },
      },
    });
  await app.launch(offer, checked("doomed", 2, 0.01), checked("ailing", 2, 600));
  const failure = (count) =>
    `The health check failed (${count} in a row): its command exited with status 3, with the output "no database"`;
  const end = `Task killed as unhealthy: ${failure(2)}. Command terminated with signal Terminated`;
  const story = (daemon) =>
    recordsOf(daemon.log)
      .filter(({ task, name, hostname }) => task === "doomed" && name === "shop" && hostname === "node-7")
      .map(({ msg }) => msg)
      // Whether the end overtakes the last check's update is a matter of timing.
      .filter((msg) => !msg.startsWith("Task ended"));
  const unhealthy = (count) => `Task is unhealthy: ${failure(count)}`;
  await expect.poll(() => story(master)).toEqual(["Task launched", unhealthy(1), end]);
  await expect.poll(() => story(agent)).toEqual(["Task launched", unhealthy(1), unhealthy(2), end]);
  await expect
    .poll(() => recordsOf(agent.log).filter(({ msg }) => msg.startsWith("Sandbox deleted")))
    .toMatchObject([{ executor: "doomed", framework: app.frameworkId, name: "shop", hostname: "node-7" }]);
  expect(recordsOf(agent.log)[0]).toMatchObject({ version: HOLDFAST_VERSION, tasks: 0 });
  await expect
    .poll(async () =>
      (await send(master.port, { path: "/metrics" })).text.match(/^holdfast_.*unhealthy.* [^0].*/gm),
    )
    .toEqual([
      'holdfast_checked_tasks{health="unhealthy"} 1',
      `holdfast_framework_unhealthy_tasks{framework_id="${app.frameworkId}",framework_name="shop"} 1`,
    ]);
});

test("no secret reaches a log, even at DEBUG and from input that is refused", async ({ cluster }) => {
  const credentials = join(cluster.dir, "credentials");
  writeFileSync(credentials, JSON.stringify({ credentials: [{ principal: "ops", secret: SECRET }] }));
  const master = await cluster.startMaster({ logging_level: "DEBUG", credentials });
  await cluster.startAgent({ logging_level: "DEBUG" });
  const app = await cluster.subscribe({ labels: { labels: [{ key: "token", value: SECRET }] } });
  const offer = await app.nextOffer();
  const data = Buffer.from(SECRET);
  const secret = { type: "VALUE", value: { data } };
  const withVariable = (variable) => ({
    value: "true",
    environment: { variables: [{ name: "KEY", ...variable }] },
  });
  const cases = [
    ["TASK_FINISHED", withVariable({ value: SECRET })],
    ["TASK_FINISHED", withVariable({ type: "SECRET", secret })],
    ["TASK_ERROR", withVariable({ type: "SECRET", secret, value: SECRET })],
    ["TASK_FAILED", withVariable({ value: `${SECRET}\0` })],
    ["TASK_FAILED", { value: `exit 1 # ${SECRET}` }],
    ["TASK_FAILED", { value: `echo ${SECRET}\0` }],
    ["TASK_FAILED", { shell: false, value: "/no/such/program", arguments: ["program", SECRET] }],
  ];
  const resources = [scalar("cpus", 0.1)];
  await app.launch(
    offer,
    ...cases.map(([, command], index) => shellTask(offer, `t${index}`, "", { command, data, resources })),
  );
  for (const [index, [state]] of cases.entries()) await app.waitForUpdate(`t${index}`, state);
  await app.call({
    type: "MESSAGE",
    message: { agent_id: { value: "unknown" }, executor_id: { value: "e" }, data },
  });
  const headers = { ...app.headers, Authorization: `Basic ${btoa(`ops:${SECRET}`)}` };
  for (const body of [`{"type": ${SECRET}}`, `{"type": "MESSAGE", "message": "${SECRET}"}`])
    expect((await send(master.port, { path: SCHEDULER_PATH, headers, body })).status).toBe(400);
  await app.call({ type: "TEARDOWN" });

  await expect.poll(() => master.log).toContain("Framework removed");
  for (const form of [SECRET, btoa(SECRET), btoa(`ops:${SECRET}`), data.join()])
    expect(cluster.logs).not.toContain(form);
});

test.for([
  `{"credentials": [{"principal": "ops", "secret": ${SECRET}}]}`,
  `{"credentials": [{"principal": "ops", "secret": ["${SECRET}"]}]}`,
  `ops ${SECRET} extra`,
])("a malformed credentials file is refused without being quoted: %s", async (text, { cluster }) => {
  const credentials = join(cluster.dir, "credentials");
  writeFileSync(credentials, text);
  await expect(cluster.startMaster({ credentials })).rejects.toThrow("ended while starting");
  await expect.poll(() => cluster.logs).toContain("--credentials");
  expect(cluster.logs).not.toContain(SECRET);
});
