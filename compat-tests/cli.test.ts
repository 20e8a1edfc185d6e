import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { isRunning, Program, type ProgramOptions, succeed, WELCOME } from "../src/cli/testing/program.js";
import { scratchDirectory } from "../src/system/testing/scratch.js";
import { HOLDFAST } from "./support/daemon.js";
import { reservePort } from "./support/ports.js";

const holdfast = (args: string[], options?: ProgramOptions) => new Program([...HOLDFAST, ...args], options);

async function startLocal(...flags: string[]) {
  const temporary = scratchDirectory();
  const local = holdfast(["local", "--port=0", ...flags], { env: { TMPDIR: temporary } });
  const address = await local.says(WELCOME);
  const run = (...args: string[]) => holdfast(["run", ...args], { env: { MESOS_MASTER: address } });
  const state = async () => JSON.parse(await (await fetch(`http://${address}/state`)).text());
  return { local, temporary, address, run, state };
}

async function expectOneLine(program: Program, cause: string, expected = 1): Promise<void> {
  const { status, stderr } = await program.result;
  const lines = stderr.split("\n").filter((line) => line !== "" && !line.startsWith('{"level":"info"'));
  expect({ status, lines }).toEqual({ status: expected, lines: [expect.stringContaining(cause)] });
}

describe("holdfast", () => {
  test.each(["local", "run", "master", "agent", "why", "agent drain"])(
    "%s --help has an example and the flags",
    async (command) => {
      expect(await succeed([...HOLDFAST, ...command.split(" "), "--help"])).toMatch(
        new RegExp(`Example:\n  holdfast ${command} .*\n\nFlags:\n  --`),
      );
    },
  );

  test.each([
    [["mastr"], "Did you mean master?"],
    [["drain"], "Did you mean agent drain?"],
    [["master"], "--work_dir=PATH is required"],
    [["master", "--work_dir=unused", "--modules={}"], "--modules is not supported"],
  ])("%j ends in one line: %s", (args, cause) => expectOneLine(holdfast(args), cause));
});

describe("holdfast master", () => {
  test("keeps a second master off its port and its directory, and stops cleanly on SIGTERM", async () => {
    const directory = scratchDirectory();
    const env = { MESOS_IP: "127.0.0.1", MESOS_WORK_DIR: directory, MESOS_PORT: "0" };
    const master = holdfast(["master", "--quorum=1"], { env });
    const port = await master.says(/"address":"127\.0\.0\.1:(\d+)"/);
    expect(master.stderr).toContain("--quorum has no effect");

    await expectOneLine(
      holdfast(["master"], { env }),
      `${directory} is in use by process ${master.child.pid}`,
    );
    const rival = holdfast(["master", `--port=${port}`, `--work_dir=${scratchDirectory()}`], { env });
    await expectOneLine(rival, "already in use");

    master.child.kill("SIGTERM");
    expect((await master.result).status).toBe(0);
  });
});

describe("holdfast agent", () => {
  test("leaves its task running on SIGTERM, and stops it and leaves the cluster on SIGUSR1", async () => {
    const { address, run, state } = await startLocal("--agents=0");
    const args = [
      "agent",
      `--master=${address}`,
      "--ip=127.0.0.1",
      "--port=0",
      `--work_dir=${scratchDirectory()}`,
    ];
    const first = holdfast(args);
    const pid = await run("--shell", "--", "echo pid $$; exec sleep 600").says(/pid (\d+)\n/);
    first.child.kill("SIGTERM");
    expect((await first.result).status).toBe(0);
    expect(await isRunning(pid)).toBe(true);
    await expect.poll(async () => (await state()).slaves).toMatchObject([{ active: false }]);

    const second = holdfast(args);
    await expect.poll(async () => (await state()).slaves).toMatchObject([{ active: true }]);
    second.child.kill("SIGUSR1");
    expect((await second.result).status).toBe(0);
    expect(await isRunning(pid)).toBe(false);
    await expect.poll(async () => (await state()).slaves).toEqual([]);
  });
});

describe("holdfast run", () => {
  test("copies a task's output, exits with its status, and leaves no framework behind", async () => {
    const { run, state } = await startLocal();
    expect((await state()).slaves).toHaveLength(2);

    const hello = run("--", "printf", "%s|", "a b", "$HOME", "--help");
    const failing = run("--env=A=1", '--env={"B":"2"}', "--shell", "--", "echo $A; echo $B >&2; exit 3");
    const killed = run("--shell", "--", "kill -9 $$");
    const missing = run("--", "no-such-program");
    expect(await hello.result).toEqual({ status: 0, stdout: "a b|$HOME|--help|", stderr: "" });
    expect(await failing.result).toEqual({ status: 3, stdout: "1\n", stderr: "2\n" });
    expect((await killed.result).status).toBe(137);
    expect((await missing.result).status).not.toBe(0);
    expect(missing.stderr).toContain("no-such-program");
    await expect.poll(async () => (await state()).frameworks).toEqual([]);
  });

  test("copies every byte of a long output, text or not", async () => {
    const { run } = await startLocal("--agents=1");
    const script =
      'process.stdout.write("é€😀".repeat(30000)); process.stdout.write(Buffer.from([0, 255, 233, 10]))';
    const program = run("--", process.execPath, "-e", script);
    expect((await program.result).status).toBe(0);
    const expected = Buffer.concat([Buffer.from("é€😀".repeat(30_000)), Buffer.from([0, 255, 233, 10])]);
    expect(program.stdoutBytes.equals(expected)).toBe(true);
  });

  test("says why it waits, and runs once Ctrl-C has killed the task in its way", async () => {
    const { run, state } = await startLocal("--agents=1", "--resources=cpus:1;mem:128");
    const first = run("--cpus=1", "--shell", "--", "echo pid $$; exec sleep 600");
    const pid = await first.says(/pid (\d+)\n/);
    const second = run("--", "echo", "at last");
    const tooLarge = run("--cpus=2", "--", "true");
    await second.says(
      /Waiting for an offer of cpus:0.1;mem:64\. Not enough cpus free, on 1 agent\. In use by holdfast run/,
    );
    await tooLarge.says(/No agent is that large/);

    first.pressCtrlC();
    tooLarge.pressCtrlC();
    expect((await first.result).status).toBe(130);
    expect(await isRunning(pid)).toBe(false);
    expect((await tooLarge.result).status).toBe(130);
    expect(await second.result).toMatchObject({ status: 0, stdout: "at last\n" });
    const frameworks: { state: string }[] = (await state()).frameworks;
    expect(frameworks.filter((framework) => framework.state !== "REMOVING")).toEqual([]);
  });

  test("stops its task when its reader goes away", async () => {
    const { run } = await startLocal("--agents=1");
    const program = run("--shell", "--", "while echo pid $$; do sleep 0.1; done");
    const pid = await program.says(/pid (\d+)\n/);
    program.child.stdout.destroy();
    expect((await program.result).status).toBe(141);
    expect(await isRunning(pid)).toBe(false);
  });

  test("keeps trying a master that has gone, until Ctrl-C", async () => {
    const { local, run } = await startLocal("--agents=1");
    const program = run("--shell", "--", "echo pid $$; exec sleep 600");
    const pid = await program.says(/pid (\d+)\n/);
    local.child.kill("SIGKILL");
    await program.says(/Trying again/).finally(() => process.kill(Number(pid), "SIGKILL"));
    program.pressCtrlC();
    expect(await program.result).toMatchObject({
      status: 130,
      stderr: expect.stringContaining("Leaving the task"),
    });
  });

  test("says what to do when no master answers", async () => {
    const { port, release } = await reservePort();
    const cure = `No master answers at 127.0.0.1:${port}: nothing is listening there. Start one with`;
    const program = holdfast(["run", `--master=127.0.0.1:${port}`, "--", "true"]);
    await expectOneLine(program, cure, 121).finally(release);
  });

  test("says where the command goes", () =>
    expectOneLine(holdfast(["run", "echo", "hello"]), "Put the command after --", 125));
});

describe("holdfast local", () => {
  test("leaves no process and no file behind on Ctrl-C, even of a task that resists", async () => {
    const { local, temporary, run } = await startLocal();
    const task = run("--shell", "--", "trap '' TERM INT; sleep 600 & echo pids $$,$!; wait");
    const pids = await task.says(/pids (\d+,\d+)\n/);
    expect(await isRunning(pids)).toBe(true);
    task.child.kill("SIGKILL");

    local.pressCtrlC();
    await local.says(/Stopping/);
    local.pressCtrlC();
    expect((await local.result).status).toBe(0);
    for (const pid of pids.split(",")) expect(await isRunning(pid)).toBe(false);
    expect(await succeed(["ps", "-eww", "-o", "args="])).not.toContain(temporary);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test("keeps a work directory that it was given, and starts from it again", async () => {
    const directory = scratchDirectory();
    for (let round = 0; round < 2; round++) {
      const { local, run } = await startLocal("--agents=1", `--work_dir=${directory}`);
      expect((await run("--", "pwd").result).stdout).toContain(directory);
      local.pressCtrlC();
      expect((await local.result).status).toBe(0);
      expect(existsSync(`${directory}/master`)).toBe(true);
    }
  });
});

test("the demo shows the removal holding the cpu until the agent confirms", async () => {
  const story = await succeed([process.execPath, "--import", "tsx", "scripts/demo.ts"]);
  expect(story).toMatch(/as REMOVING.*as TASK_RUNNING.*is waiting.*by acknowledgement.*offered 1 cpu/s);
});
