import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory } from "../../system/testing/scratch.js";
import { relayed } from "./relay.js";

/** As a stock executor does it. What the files hold is read the moment that the process has ended. */
function start(words: string[], env: Record<string, string> = {}) {
  const cwd = scratchDirectory();
  const command = relayed(words, new Map(Object.entries(env)));
  const files = ["stdout", "stderr"].map((name) => openSync(join(cwd, name), "a"));
  const child = spawn(command.value ?? "", command.arguments?.slice(1) ?? [], {
    cwd,
    env: Object.fromEntries(command.environment?.variables?.map(({ name, value }) => [name, value]) ?? []),
    detached: true,
    stdio: ["ignore", ...files],
  });
  for (const file of files) closeSync(file);
  const signalAll = (signal: NodeJS.Signals) => process.kill(-Number(child.pid), signal);
  onTestFinished(() => {
    try {
      signalAll("SIGKILL");
    } catch {
      // Nothing was left.
    }
  });
  const read = (name: string) => readFileSync(join(cwd, name), "utf8");
  const result = once(child, "exit").then(([status]) => ({
    status,
    stdout: read("stdout"),
    stderr: read("stderr"),
  }));
  return { cwd, read, signalAll, result };
}

const shell = (script: string) => start(["sh", "-c", script]);

test("lines that reopen /dev/stdout and /dev/stderr all arrive, and the sandbox gains no file", async () => {
  const { cwd, result } = shell(
    "echo a long first line; echo 2 >/dev/stdout; echo 3; echo four >&2; echo 5 >/dev/stderr; printf 6 >&2; exit 7",
  );
  expect(await result).toEqual({ status: 7, stdout: "a long first line\n2\n3\n", stderr: "four\n5\n6" });
  expect(readdirSync(cwd).sort()).toEqual(["stderr", "stdout"]);
});

test("it ends with all of the command's output, though a process left behind holds the pipes", async () => {
  const { status, stdout } = await shell("sleep 600 & head -c 3000000 /dev/zero").result;
  expect([status, stdout.length]).toEqual([0, 3_000_000]);
});

test("a kill of every process reaches the command, and its last words and status arrive", async () => {
  const polite = shell("trap 'echo bye >/dev/stdout; exit 9' TERM; (echo ready; exec sleep 600) & wait");
  const plain = shell("echo ready; exec sleep 600");
  for (const { read, signalAll } of [polite, plain]) {
    await expect.poll(() => read("stdout")).toBe("ready\n");
    signalAll("SIGTERM");
  }
  expect(await polite.result).toEqual({ status: 9, stdout: "ready\nbye\n", stderr: "" });
  expect(await plain.result).toEqual({ status: 143, stdout: "ready\n", stderr: "" });
});

test("words and variables stay text, whatever their names and the PATH", async () => {
  const program = join(scratchDirectory(), "a=b");
  symlinkSync(process.execPath, program);
  const env = { PATH: "/nowhere", "a.b": "$(id) '", status: "kept", cat: '"' };
  const words = ["a b", "", "$HOME", "*", "'\n\""];
  const script = "console.log(JSON.stringify([process.argv.slice(1), process.env]))";
  const [seenWords, seenEnv] = JSON.parse(
    (await start([program, "-e", script, ...words], env).result).stdout,
  );
  expect(seenWords).toEqual(words);
  expect(seenEnv).toMatchObject(env);
  expect(seenEnv).not.toHaveProperty("HOLDFAST_RELAY");
});
