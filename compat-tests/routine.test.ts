/** The commands for an operator's routine jobs. */

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { hasProgram } from "../src/agent/testing/fixture.js";
import { Program, succeed } from "../src/cli/testing/program.js";
import { Operator } from "../src/client/index.js";
import { commandsOf } from "./support/commands.js";
import { HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { run, SMALL } from "./support/operator.js";
import { scalar } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

test("quota and weights are set, and shown beside a role's use", async ({ cluster }) => {
  await cluster.startMaster();
  await cluster.startStockAgent();
  await run(cluster, ["a"], { role: "web" }, { resources: [scalar("cpus", 1), scalar("mem", 512)] });
  const { output, json, fails } = commandsOf(cluster);

  await Promise.all([
    fails(["quota", "set", "web", "--limits=cpu:4"], 1, "Did you mean cpus?"),
    fails(["quota", "set", "web", "--limits=mem:2GB"], 1, "not '2GB'"),
    fails(["quota", "set", "web", "--guarantees=cpus:3"], 1, "more than the agents have"),
    fails(["quota", "remove", "web"], 2, "has no quota"),
    fails(["weight", "set", "web"], 1, "Name the weight"),
    output("weight", "set", "web", "2.5"),
  ]);
  await output("quota", "set", "web", "--guarantees=cpus:3", "--force");
  await output("quota", "set", "web", "--limits=cpus:4;mem:2048", "--force");
  expect(await output("roles")).toMatch(
    /\nweb +2\.5 +1 +cpus 1, mem 512 MB .*cpus 1 \(guarantee 3, limit 4\), mem 512 MB \(limit 2 GB\)\n/,
  );
  expect(await output("quota", "set", "web", "--guarantees=")).toContain(
    "guaranteed nothing, and limited in cpus:4;mem:2048",
  );
  await output("quota", "remove", "web");
  const [{ weight, quota }] = await json("roles");
  expect([weight, quota.guarantee, quota.limit]).toEqual([2.5, {}, {}]);
});

test("half of a quota that the ACLs hide is not wiped", async ({ cluster }) => {
  const anyone = { type: "ANY" };
  const acls = {
    get_quotas: [{ principals: anyone, roles: { type: "NONE" } }],
    update_quotas: [{ principals: anyone, roles: anyone }],
  };
  await cluster.startMaster({ acls: JSON.stringify(acls) });
  await commandsOf(cluster).fails(["quota", "set", "web", "--limits=cpus:4"], 1, "give both");
});

test("reservations and volumes are listed, and freed as far as nothing uses them", async ({ cluster }) => {
  await cluster.startMaster();
  await cluster.startAgent();
  const operator = new Operator({ master: cluster.master.address });
  const agent_id = (await operator.agents()).rows[0].id;
  const labels = { labels: [{ key: "id", value: "1" }] };
  const reserved = (name, amount, role = "db") => ({
    ...scalar(name, amount),
    reservations: [{ type: "DYNAMIC", role, labels }],
  });
  const volume = (id) => ({
    ...reserved("disk", 10),
    disk: { persistence: { id }, volume: { container_path: id, mode: "RW" } },
  });
  const resources = [reserved("cpus", 1), reserved("disk", 30), reserved("mem", 100, "other")];
  await operator.call({ type: "RESERVE_RESOURCES", reserve_resources: { agent_id, resources } });
  await operator.call({
    type: "CREATE_VOLUMES",
    create_volumes: { agent_id, volumes: ["used", "old", "older"].map(volume) },
  });
  const capabilities = [{ type: "RESERVATION_REFINEMENT" }];
  const task = {
    resources: [reserved("cpus", 0.25), scalar("mem", 1), volume("used")],
    command: { value: "sleep 1000" },
  };
  await run(cluster, ["pg"], { name: "postgres", role: "db", capabilities }, task);
  const { output, json, fails } = commandsOf(cluster);
  const left = async () =>
    (await json("reservations")).map(({ role, volume_id, resources }) => [role, volume_id, resources]).sort();

  expect(await output("reservations", "--role=db")).toMatch(
    /\nagent-1 +db +dynamic +used +disk 10 MB +postgres\n/,
  );
  await Promise.all([
    fails(["volume", "destroy", "used", "--yes"], 1, "in use by postgres"),
    fails(["volume", "destroy", "none", "--yes"], 2, "No volume"),
    fails(["reservation", "free", "db"], 5, "Free cpus 0.75 of db on agent-1?"),
    fails(["reservation", "free", "web", "--yes"], 2, "No dynamic reservation"),
  ]);
  const stored = (id) => existsSync(join(cluster.dir, "agent-1/volumes/roles/db", id));
  expect(stored("old")).toBe(true);
  await output("volume", "destroy", "old", "--yes");
  await output("reservation", "free", "db", "--yes");
  const kept = [
    ["db", undefined, { cpus: 0.25 }],
    ["db", "used", { disk: 10 }],
    ["other", undefined, { mem: 100 }],
  ];
  expect(await left()).toEqual([...kept, ["db", "older", { disk: 10 }]].sort());
  await output("reservation", "free", "db", "--volumes", "--yes");
  expect(await left()).toEqual(kept);
  await expect.poll(() => ["used", "old", "older"].filter(stored)).toEqual(["used"]);
  await fails(["reservation", "free", "db", "--yes"], 1, "still have a task or a volume");
});

test("machines are scheduled at once without losing any, and taken down and up", async ({ cluster }) => {
  await cluster.startMaster();
  await cluster.startStockAgent();
  const scheduler = await run(cluster, ["a"], { name: "app" });
  for (let count = 0; count < 3; count++) await cluster.startStockAgent();
  const { output, json, fails } = commandsOf(cluster);

  await Promise.all([
    output("maintenance", "schedule", "agent-1", "--start=2090-01-31T22:00+01:00", "--duration=2hrs"),
    output("maintenance", "schedule", "agent-2", "agent-3"),
    output("maintenance", "schedule", "agent-4", "--start=1days"),
    fails(["maintenance", "schedule", "agent-1", "--start=2090-01-31 22:00"], 1, "with its zone"),
    fails(["maintenance", "schedule", "agent-1", "--start=2090-02-30T22:00Z"], 1, "with its zone"),
    fails(["maintenance", "schedule", "agent-1", "agent-9"], 2, "No agent matches"),
  ]);
  expect(await output("maintenance")).toMatch(
    /\nagent-2 .* CURRENT .*\nagent-3 .*\nagent-4 .* COMING .*\nagent-1 \(127.0.0.1\) +COMING +2090-01-31 21:00:00 UTC +2090-01-31 23:00:00 UTC +1 +app\n$/,
  );
  await fails(["machine", "down", "agent-1"], 5, "Take down agent-1 (127.0.0.1), with 1 task?");
  await output("machine", "down", "agent-1", "--yes");
  await scheduler.waitForUpdate("a", "TASK_LOST");
  await Promise.all([
    fails(["maintenance", "cancel", "agent-1"], 1, "Bring it up first"),
    fails(["machine", "up", "127.0.0.1"], 2, "tells them apart"),
    output("maintenance", "cancel", "agent-2", "agent-4"),
  ]);
  expect(await json("machine", "up", "agent-1")).toEqual([{ hostname: "agent-1", ip: "127.0.0.1" }]);
  expect(await json("maintenance")).toMatchObject([{ hostname: "agent-3", is_down: false }]);
  expect(await output("history")).toContain("Cancelled the maintenance of agent-2 and agent-4");
});

test("a task's health, ports, labels and files can be looked at", async ({ cluster }) => {
  await cluster.startMaster();
  await cluster.startAgent();
  const [source, copy] = [join(cluster.dir, "source"), join(cluster.dir, "copy")];
  writeFileSync(source, randomBytes(200_000));
  const ports = {
    name: "ports",
    type: "RANGES",
    ranges: {
      range: [
        { begin: 31000, end: 31001 },
        { begin: 31005, end: 31005 },
      ],
    },
  };
  await run(
    cluster,
    ["web"],
    {},
    {
      resources: [...SMALL, ports],
      labels: { labels: [{ key: "team", value: "a\u001b[2J" }, { key: "canary" }] },
      command: {
        value: `mkdir out; cp ${source} 'out/a b%2e'; ln -s /etc out/link; touch ready; sleep 1000`,
      },
      health_check: {
        type: "COMMAND",
        command: { value: "test ! -e ready" },
        delay_seconds: 0,
        interval_seconds: 0.1,
        grace_period_seconds: 0,
        consecutive_failures: 100_000,
      },
    },
  );
  const { output, json, fails } = commandsOf(cluster);
  const operator = new Operator({ master: cluster.master.address });
  await waitFor("ill health", async () => (await operator.overview()).unhealthy_tasks === 1);

  expect(await output("status")).toContain("1 task is unhealthy.");
  expect(await output("tasks", "--state=unhealthy")).toMatch(/\nweb +web +RUNNING \(unhealthy\) /);
  expect(await output("task", "web")).toMatch(
    /\nAgent +agent-1 .*\nPorts +31000-31001, 31005\n.*\nLabels +team=a\\u001b\[2J\n +canary\n.* Running, unhealthy/s,
  );
  expect(await output("files", "web")).toMatch(/\ndrwx.* out\n/);
  expect(await json("files", "web", "out")).toMatchObject([
    { name: "a b%2e", size: 200_000, mode: expect.stringMatching(/^-rw/) },
    { name: "link", mode: "lrwxrwxrwx" },
  ]);
  await succeed([
    "sh",
    "-c",
    `"$@" >${copy}`,
    "sh",
    ...HOLDFAST,
    "logs",
    "web",
    "out/a b%2e",
    `--master=${cluster.master.address}`,
  ]);
  expect(readFileSync(copy).equals(readFileSync(source))).toBe(true);
  await Promise.all([
    fails(["files", "web", "out/link"], 2, "no such file"),
    fails(["logs", "web", "out/link/passwd"], 2, "no such file"),
    fails(["files", "web", "../../.."], 1, "without '..'"),
    fails(["logs", "web", "out"], 1, "not a regular file"),
  ]);
  await output("kill", "web", "--yes");
  await expect.poll(() => output("task", "web")).toMatch(/\nState +KILLED.*\nCause +\S.*\nReleased +\d/s);
});

test("an agent is deactivated with its tasks running, and a drain says what it waits for", async ({
  cluster,
}) => {
  await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const scheduler = await run(cluster, ["a", "b"], { name: "app" });
  const { start, output, json, fails } = commandsOf(cluster);

  expect(await output("agent", "deactivate", "agent-1")).toContain("keeps its 2 tasks");
  expect(await json("agents")).toMatchObject([{ service: "DEACTIVATED", live_tasks: 2 }]);
  await fails(["agent", "drain", "agent-1", "--yes", "--timeout=1ms"], 6, "not done yet");
  await fails(["agent", "reactivate", "agent-1"], 1, "cannot be called off");
  const waiter = start("agent", "drain", "agent-1", "--yes", "--wait");
  await waiter.says(/Waiting for 2 tasks: [ab] of app and [ab] of app\./);
  agent.endTask(scheduler.frameworkId, "a");
  await waiter.says(/Waiting for 1 task: b of app\./);
  agent.endTask(scheduler.frameworkId, "b");
  expect(await waiter.result).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Drained the agent"),
  });
});

test("the bundled agent takes new tasks once its drain is called off, also across its restart", async ({
  cluster,
}) => {
  await cluster.startMaster();
  const agent = await cluster.startAgent();
  const ready = join(cluster.dir, "ready");
  await run(
    cluster,
    ["slow"],
    {},
    {
      command: { value: `trap '' TERM; touch ${ready}; sleep 1000` },
      kill_policy: { grace_period: { nanoseconds: 10n ** 12n } },
    },
  );
  await waitFor("the trap", () => existsSync(ready));
  const { start, output, json } = commandsOf(cluster);
  const waiter = start("agent", "drain", "agent-1", "--yes", "--wait", "--mark_gone");
  await waiter.says(/Waiting for 1 task/);
  await output("agent", "reactivate", "agent-1");
  expect(await waiter.result).toMatchObject({ status: 1, stderr: expect.stringContaining("called off") });

  await run(cluster, ["new"], { role: "other" }, { command: { value: "sleep 1000" } });
  await agent.restart();
  await run(cluster, ["newer"], { role: "third" }, { command: { value: "sleep 1000" } });
  expect(await json("tasks", "--state=running", "--search=new")).toHaveLength(2);
});

const COMPLETIONS = [
  ["holdfast te", "teardown"],
  ["holdfast agent dr", "drain"],
  ["holdfast agent drain node-7 --max", "--max_grace_period="],
  ["holdfast agent --work", "--work_dir="],
  ["holdfast quota set web --fo", "--force"],
];

test.for([
  ["bash", "bash --norc -i", ""],
  ["zsh", "zsh -f -i", "autoload -U compinit; compinit -u -D;"],
])("%s completes commands and flags at a terminal", async ([shell, start, setUp], { cluster, skip }) => {
  if (!hasProgram(shell, shell) || !hasProgram("script", "bsdutils")) skip();
  const script = join(cluster.dir, "completion");
  writeFileSync(script, await succeed([...HOLDFAST, "completion", shell]));
  const terminal = new Program(["script", "-qec", start, "/dev/null"], {
    cwd: cluster.dir,
    env: { HOME: cluster.dir, TERM: "dumb" },
  });
  terminal.child.stdin.write(`${setUp} source ${script}; holdfast() { echo "got <$*>"; }; echo re''ady\n`);
  await terminal.says(/ready/);
  for (const [typed, word] of COMPLETIONS) {
    terminal.child.stdin.write(`${typed}\t\n`);
    await terminal.says(new RegExp(`got <.*${word}>`));
  }
  terminal.child.stdin.write("exit\n");
  expect((await terminal.result).status).toBe(0);
});
