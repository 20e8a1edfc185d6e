import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isRunning, Program, succeed, WELCOME } from "../src/cli/testing/program.js";
import { Operator } from "../src/client/index.js";
import { scratchDirectory } from "../src/system/testing/scratch.js";
import { HOLDFAST } from "./support/daemon.js";

async function startCluster(agents: number, resources: string) {
  const directory = scratchDirectory();
  const flags = ["--port=0", `--agents=${agents}`, `--resources=${resources}`];
  const local = new Program([...HOLDFAST, "local", ...flags], { env: { TMPDIR: directory } });
  const master = await local.says(WELCOME);
  let runs = 0;
  const run = (flags: string[], script: string) => {
    const file = join(directory, `result-${++runs}`);
    const words = ["run", `--master=${master}`, `--result=${file}`, ...flags, "--shell", "--", script];
    const program = new Program([...HOLDFAST, ...words]);
    return Object.assign(program, { record: () => JSON.parse(readFileSync(file, "utf8")) });
  };
  return { directory, run, operator: new Operator({ master }) };
}

test("a script gets the agent, resources and files that it asks for, every line, and why its task ended", async () => {
  const { directory, run, operator } = await startCluster(
    2,
    "cpus:1;mem:256;disk:9;gpus:1;ports:[7000-7001]",
  );
  await expect.poll(async () => (await operator.agents()).total).toBe(2);
  const [first, second] = (await operator.agents()).rows;
  writeFileSync(join(directory, "note"), "fetched\n");
  await succeed(["tar", "czf", "app.tgz", "note"], { cwd: directory });

  const needs = ["--gpus=1", "--disk=5", "--ports=7001,any", `--uri=${directory}/app.tgz`];
  const failing = run(
    [`--agent=${first?.id}`, "--verbose", ...needs],
    "(setsid env -i /bin/sleep 600 & echo $! >&2); cat note; echo $PORT0 $PORT1 >/dev/stdout; echo end; exit 1",
  );
  const drained = run(
    [`--agent=${second?.id}`, "--grace_period=0secs"],
    "trap '' TERM; echo ready; sleep 600",
  );
  const nowhere = run(["--attribute=rack:none", "--timeout=1ms"], "true");

  expect(await failing.result).toMatchObject({ status: 1, stdout: "fetched\n7001 7000\nend\n" });
  const { task_id: id, ...record } = failing.record();
  expect(record).toMatchObject({ outcome: "exited", status: 1, output_complete: true, ports: [7001, 7000] });
  expect(failing.stderr).toContain(`Launching ${id} on ${first?.hostname} (agent ${first?.id})`);
  expect(await isRunning(await failing.says(/^(\d+)$/m))).toBe(false);
  expect((await operator.tasks({ id })).rows).toMatchObject([
    { agent: { id: record.agent_id }, resources: { gpus: 1, disk: 5 } },
  ]);

  await drained.says(/ready/);
  await operator.drainAgent(second?.id ?? "");
  expect((await drained.result).status).toBe(123);
  expect(drained.record()).toMatchObject({ outcome: "drained", message: expect.stringContaining("Killed") });

  expect((await nowhere.result).status).toBe(124);
  expect(nowhere.record()).toEqual({ outcome: "timed_out", status: 124, message: "The --timeout ran out." });
});

test("a detached task outlives its command and leaves nothing, and a suspended run holds no offer", async () => {
  const { run, operator } = await startCluster(1, "cpus:1;mem:256");
  const liveFrameworks = async () => (await operator.frameworks({ state: "LIVE" })).total;
  const detached = run(["--detach", "--cpus=1"], "echo one; echo two >/dev/stdout; exec sleep 600");
  const { status, stdout } = await detached.result;
  const { outcome, framework_id, task_id } = detached.record();
  const task = { framework_id, task_id };
  expect([status, stdout, outcome]).toEqual([0, `${task.task_id}\n`, "detached"]);
  await expect.poll(async () => String((await operator.readLog(task)).data)).toBe("one\ntwo\n");

  const suspended = run(["--cpus=1"], "echo resumed");
  await expect.poll(liveFrameworks).toBe(2);
  suspended.child.kill("SIGSTOP");
  onTestFinished(() => void suspended.child.kill("SIGCONT"));
  await operator.killTask(task);
  await expect.poll(liveFrameworks).toBe(0);

  suspended.child.kill("SIGCONT");
  expect(await suspended.result).toMatchObject({ status: 0, stdout: "resumed\n" });
});
