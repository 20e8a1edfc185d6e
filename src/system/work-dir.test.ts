import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { FatalError } from "./errors.js";
import { scratchDirectory } from "./testing/scratch.js";
import { lockWorkDir } from "./work-dir.js";

async function startHolder() {
  const script = fileURLToPath(new URL("testing/lock-holder.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", script], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  await lines.next();
  const lock = async (directory: string): Promise<string> => {
    child.stdin.write(`${directory}\n`);
    return (await lines.next()).value;
  };
  return { child, lock, kill };
}

test("a directory is created, refused to a second holder, and free again once released", async () => {
  const directory = join(scratchDirectory(), "new", "work.dir");
  const lock = await lockWorkDir(directory);
  await expect(lockWorkDir(directory)).rejects.toThrow(FatalError);
  await lock.release();
  await (await lockWorkDir(directory)).release();
  expect(readdirSync(join(directory, "lock"))).toEqual([]);
});

test("another process holds it by any name, even while frozen, until it is killed", async () => {
  const directory = scratchDirectory();
  const alias = join(scratchDirectory(), "alias");
  symlinkSync(directory, alias);
  const holder = await startHolder();
  expect(await holder.lock(directory)).toBe("locked");
  holder.child.kill("SIGSTOP");
  await expect(lockWorkDir(alias)).rejects.toThrow(
    `The work directory ${alias} is in use by process ${holder.child.pid}. Stop it, or use another --work_dir.`,
  );
  await holder.kill();
  await (await lockWorkDir(directory)).release();
});

test("of processes that race for a dead holder's directory, exactly one wins", async () => {
  const directories = Array.from({ length: 5 }, scratchDirectory);
  const [dead, ...racers] = await Promise.all([startHolder(), startHolder(), startHolder(), startHolder()]);
  for (const directory of directories) expect(await dead.lock(directory)).toBe("locked");
  await dead.kill();
  for (const directory of directories) {
    const results = await Promise.all(racers.map((racer) => racer.lock(directory)));
    expect(results.filter((result) => result === "locked")).toHaveLength(1);
    expect(results.filter((result) => result.includes("is in use"))).toHaveLength(2);
  }
});

test.runIf(process.platform === "linux")("a path longer than a socket's name still locks", async () => {
  const directory = join(scratchDirectory(), "d".repeat(200));
  const lock = await lockWorkDir(directory);
  await expect(lockWorkDir(directory)).rejects.toThrow("is in use");
  await lock.release();
});

test("a file in the directory's place is named as the cause", async () => {
  const file = join(scratchDirectory(), "file");
  writeFileSync(file, "");
  await expect(lockWorkDir(file)).rejects.toThrow(
    `Cannot use the work directory ${file}: part of the path is not a directory`,
  );
});
