import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { describe, expect, it } from "vitest";
import * as internal from "../wire/generated/internal.js";
import type { TaskInfo } from "../wire/generated/mesos.js";
import { announce, createRegisteredFixture, isRunning, STUBBORN, WAIT } from "./testing/fixture.js";
import { AGENT_ID, framework, graceOf, shellTask } from "./testing/scripted-master.js";

describe("a command task", () => {
  it("runs in its sandbox with Mesos's variables, and reports each state in order", async () => {
    const { master, read, sandbox } = await createRegisteredFixture({
      executor_environment_variables: '{"SHARED": "agent", "OWN": "agent"}',
    });
    const value = 'echo "$PWD $MESOS_SANDBOX $MESOS_FRAMEWORK_ID $SHARED $OWN $VITEST"; echo oops >&2';
    master.launch(
      shellTask("t", "", {
        command: { value, environment: { variables: [{ name: "OWN", value: "task" }] } },
      }),
    );

    const { status, latest_state } = await master.update("t", "TASK_FINISHED");
    expect(master.states("t")).toEqual(["TASK_STARTING", "TASK_RUNNING", "TASK_FINISHED"]);
    expect(status).toMatchObject({ agent_id: AGENT_ID, message: "Command exited with status 0" });
    expect(latest_state).toBe("TASK_FINISHED");
    const directory = realpathSync(sandbox("t"));
    expect(await read("t", "stdout")).toBe(`${directory} ${directory} f agent task \n`);
    expect(await read("t", "stderr")).toBe("oops\n");
  });

  it("passes an argument vector and odd variable names through untouched", async () => {
    const { master, read } = await createRegisteredFixture();
    const print = "console.log(JSON.stringify([process.argv0, process.argv.slice(1), process.env['a.b']]))";
    const command = {
      shell: false,
      value: process.execPath,
      arguments: ["its-name", "-e", print, "two words", "$HOME", ""],
      environment: { variables: [{ name: "a.b", value: "c" }] },
    };
    master.launch(shellTask("t", "", { command }));
    await master.update("t", "TASK_FINISHED");
    expect(JSON.parse(await read("t", "stdout"))).toEqual(["its-name", ["two words", "$HOME", ""], "c"]);
  });

  it("fails with its exit status, even if it signals its own process group", async () => {
    const { master, read } = await createRegisteredFixture();
    master.launch(shellTask("seven", "trap '' TERM; kill 0; exit 7"));
    master.launch(shellTask("missing", "", { command: { shell: false, value: "/no/such/program" } }));
    expect((await master.update("seven", "TASK_FAILED")).status.message).toBe("Command exited with status 7");
    expect((await master.update("missing", "TASK_FAILED")).status.message).toBe(
      "Command exited with status 127",
    );
    expect(await read("missing", "stderr")).toContain("/no/such/program");
  });

  it.runIf(process.getuid?.() === 0)("runs as the user it names, who owns the sandbox", async () => {
    const { master, read } = await createRegisteredFixture();
    master.launch(shellTask("t", "id -u > uid"), framework("f", { user: "nobody" }));
    await master.update("t", "TASK_FINISHED");
    expect(await read("t", "uid")).toBe(execFileSync("id", ["-u", "nobody"], { encoding: "utf8" }));
  });

  it.each([
    ["true", "TASK_FAILED", "no user 'no-such-user'"],
    ["false", "TASK_FINISHED", "status 0"],
  ] as const)(
    "of an unknown user, with --switch_user=%s, ends as %s",
    async (switch_user, state, message) => {
      const { master } = await createRegisteredFixture({ switch_user });
      master.launch(shellTask("t", "true"), framework("f", { user: "no-such-user" }));
      expect((await master.update("t", state)).status.message).toContain(message);
    },
  );

  it("cannot name its user by number, which ACLs would not know it by", async () => {
    const { master } = await createRegisteredFixture();
    master.launch(shellTask("t", "true"), framework("f", { user: "0" }));
    expect((await master.update("t", "TASK_FAILED")).status.message).toContain("call it 'root'");
  });

  it("is ended at its max_completion_time, and not by a very distant one", async () => {
    const { master, release } = await createRegisteredFixture();
    master.launch(shellTask("distant", WAIT, { max_completion_time: { nanoseconds: 10n ** 17n } }));
    master.launch(
      shellTask("late", STUBBORN, { max_completion_time: { nanoseconds: 1e8 }, kill_policy: graceOf(3600) }),
    );
    expect((await master.update("late", "TASK_FAILED")).status.reason).toBe(
      "REASON_MAX_COMPLETION_TIME_REACHED",
    );
    await release("distant");
    await master.update("distant", "TASK_FINISHED");
  });
});

describe("a launch", () => {
  it("fails without starting anything if it needs what this agent lacks", async () => {
    const { master, workDir } = await createRegisteredFixture();
    const needs: Record<string, Partial<TaskInfo>> = {
      "container images": { container: { type: "DOCKER", docker: { image: "alpine" } } },
      "container.mesos.image": { container: { type: "MESOS", mesos: { image: { type: "DOCKER" } } } },
      volumes: { container: { type: "MESOS", volumes: [{ container_path: "data", mode: "RW" }] } },
      "finite resource limits": { limits: new Map([["mem", { value: 64 }]]) },
      isolation: { container: { type: "MESOS", linux_info: { share_pid_namespace: false } } },
    };
    for (const [feature, fields] of Object.entries(needs)) {
      master.launch(shellTask(feature, "true", fields));
      const { status } = await master.update(feature, "TASK_FAILED");
      expect(status.message).toContain(feature);
      expect(status.message).toContain("Use a stock mesos-agent");
    }
    expect(existsSync(`${workDir}/slaves`)).toBe(false);
  });

  it("may have limits that limit nothing", async () => {
    const { master } = await createRegisteredFixture();
    const limits = new Map([["cpus", { value: Number.POSITIVE_INFINITY }]]);
    master.launch(
      shellTask("t", "true", { limits, container: { type: "MESOS", linux_info: { share_cgroups: false } } }),
    );
    await master.update("t", "TASK_FINISHED");
  });

  it("that is refused gives back the resources of the executor it brought", async () => {
    const { master } = await createRegisteredFixture();
    const container = { type: "DOCKER" } as const;
    master.launch(
      shellTask("t", "", { command: undefined, executor: { executor_id: { value: "custom" }, container } }),
    );
    master.launchGroup([shellTask("a", "true"), shellTask("b", "true", { container })]);
    await master.nth(internal.ExitedExecutorMessage, 1);
    expect(master.all(internal.ExitedExecutorMessage).map((exit) => exit.executor_id.value)).toEqual([
      "custom",
      "pod",
    ]);
    expect(["t", "a", "b"].map((id) => master.states(id))).toEqual(Array(3).fill(["TASK_FAILED"]));
  });

  it("fails if an id would leave the work directory, or a variable cannot be set", async () => {
    const { master, workDir } = await createRegisteredFixture();
    for (const id of ["..", "../../out", "a\nb", "x".repeat(256)]) {
      master.launch(shellTask(id, "true"));
      expect((await master.update(id, "TASK_FAILED")).status.message).toContain(
        "task_id cannot name a directory",
      );
    }
    master.launch(shellTask("t", "true"), framework("../out"));
    expect((await master.update("t", "TASK_FAILED")).status.message).toContain("framework.id");
    const environment = { variables: [{ name: "KEY", value: "secret\0" }] };
    master.launch(shellTask("nul", "", { command: { value: "true", environment } }));
    expect((await master.update("nul", "TASK_FAILED")).status.message).toMatch(/^(?!.*secret).*"KEY"/);
    expect(readdirSync(workDir).sort()).toEqual(["checkpoints", "lock"]);
  });

  it("of a live task's id leaves that task running and killable", async () => {
    const { master, pidOf } = await createRegisteredFixture();
    master.launch(shellTask("t", `${announce()}; ${WAIT}`));
    const pid = await pidOf("t");
    master.launch(shellTask("t", "exit 1"));
    master.kill("t");
    await master.update("t", "TASK_KILLED");
    expect(master.states("t")).toEqual(["TASK_STARTING", "TASK_RUNNING", "TASK_KILLED"]);
    expect(isRunning(pid)).toBe(false);
  });

  it("of an ended task's id silences the old task, whose end would free the new one's resources", async () => {
    const { master } = await createRegisteredFixture();
    master.acknowledgesUpdates = false;
    master.launch(shellTask("t", "true", { container: { type: "DOCKER" } }));
    await master.update("t", "TASK_FAILED");
    master.launch(shellTask("t", WAIT));
    await master.update("t", "TASK_STARTING");
    master.received.length = 0;
    const { tasks } = await master.inventory();
    expect(tasks).toMatchObject([{ status_update_state: "TASK_STARTING" }]);
    expect(master.states("t")).toEqual(["TASK_STARTING"]);
  });
});
