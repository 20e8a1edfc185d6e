import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, vi } from "vitest";
import { command } from "../src/cli/registry.js";
import { readBackup, writeBackup } from "../src/registry/backup.js";
import { unpackBatch } from "../src/registry/batch.js";
import { FORMAT_KEY, FORMAT_VERSION, packWrites } from "../src/registry/format.js";
import { openRegistry, readRegistry } from "../src/registry/lmdb-registry.js";
import { FatalError } from "../src/system/errors.js";
import { lockWorkDir } from "../src/system/work-dir.js";
import { type Flags, formatFlags, HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { run, statusOf } from "./support/operator.js";
import { holdfast } from "./support/tools.js";

const BACKUP = fileURLToPath(new URL("stored-registries/0.1.0/backup.gz", import.meta.url));
const NEWER = FORMAT_VERSION + 1;

/** Runs an action in this process, which is quicker, and gives what it said. */
async function perform(action: string, flags: Flags): Promise<string> {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await command.run([action, ...formatFlags(flags)]);
    return log.mock.calls.join("\n");
  } finally {
    log.mockRestore();
  }
}

/** A `FatalError` is what the command line prints as one line. */
async function expectRefusal(action: string, flags: Flags, message: string) {
  const error = await perform(action, flags).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(FatalError);
  expect(error.message).toContain(message);
}

test("a backup taken while the master commits is of one moment, and a master starts on it", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  await run(cluster, ["t1"]);
  let commits = 0;
  // Each commit adds a role, and records in `count` how many there are.
  const commit = async () => {
    const weight_infos = [
      { role: `role-${++commits}`, weight: 2 },
      { role: "count", weight: commits + 1 },
    ];
    expect(await statusOf(cluster, { type: "UPDATE_WEIGHTS", update_weights: { weight_infos } })).toBe(200);
  };
  await commit();
  const to = join(cluster.dir, "backup.gz");
  let isDone = false;
  const backingUp = holdfast("registry backup", { work_dir: master.workDir, to }).finally(() => {
    isDone = true;
  });
  while (!isDone) await commit();
  expect(await backingUp).toMatchObject({ status: 0, stderr: "" });
  expect(statSync(to).mode & 0o777).toBe(0o600);

  const lines = (await holdfast("registry dump", { from: to })).stdout.trimEnd().split("\n");
  const weights = lines.flatMap((line) => JSON.parse(line).weight ?? []);
  expect(weights).toContainEqual({ role: "count", weight: weights.length });

  await master.kill();
  const work_dir = join(cluster.dir, "restored");
  await perform("restore", { from: to, work_dir });
  expect(await perform("check", { work_dir })).toContain("is sound: 1 agent, 1 framework, 1 task");
  const restored = await cluster.startMaster({ work_dir });
  expect((await restored.state()).frameworks).toMatchObject([
    { tasks: [{ id: "t1", state: "TASK_RUNNING" }] },
  ]);
  expect(await restored.get("/weights")).toHaveLength(weights.length);
});

test("a backup that is interrupted as it reads does not make the master's file grow", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const commit = async (weight) => {
    const update_weights = { weight_infos: [{ role: "r", weight }] };
    expect(await statusOf(cluster, { type: "UPDATE_WEIGHTS", update_weights })).toBe(200);
  };
  await commit(1);
  // Ctrl-C, at the moment when the backup has its view and reads the format's version from it.
  const interrupter = join(cluster.dir, "interrupt.cjs");
  writeFileSync(
    interrupter,
    `const { toString } = Buffer.prototype;
    Buffer.prototype.toString = function (...args) {
      if (new Error().stack.includes("readRegistry") && args[0] === "latin1") process.kill(process.pid, "SIGINT");
      return toString.apply(this, args);
    };`,
  );
  const [node, main] = HOLDFAST;
  const flags = formatFlags({ work_dir: master.workDir, to: join(cluster.dir, "backup.gz") });
  const backup = spawn(node, ["--require", interrupter, main, "registry", "backup", ...flags]);
  expect(await once(backup, "exit")).toEqual([null, "SIGINT"]);

  for (let weight = 2; weight < 200; weight++) await commit(weight);
  expect(statSync(join(master.workDir, "registry", "data.mdb")).size).toBeLessThan(500_000);
});

test("a restore that meets a limit on the size of files says so", async ({ cluster }) => {
  const from = join(cluster.dir, "backup.gz");
  const info = { id: { value: "f" }, user: "u", name: "x".repeat(2_000_000) };
  const record = { framework: { info, registered_ms: 1 } };
  const entries = [...unpackBatch(packWrites([{ key: "framework/f", record }]))];
  await writeBackup(from, { entries, replica: undefined });
  const restore = [...HOLDFAST, "registry", "restore", ...formatFlags({ from, work_dir: cluster.dir })];
  await expect(
    promisify(execFile)("/bin/sh", ["-c", 'ulimit -f 1001; exec "$@"', "sh", ...restore]),
  ).rejects.toMatchObject({
    stderr: expect.stringMatching(/^holdfast: Cannot write .*: the file has reached its size limit\n$/),
  });
});

test("a standby's backup says how far it is, and is restored as a single master's", async ({ cluster }) => {
  const { entries } = await readBackup(BACKUP);
  const standby = join(cluster.dir, "standby");
  const to = join(cluster.dir, "backup.gz");
  const work_dir = join(cluster.dir, "single");
  const registry = await openRegistry(standby);
  await registry.write(entries, { clusterId: "c1", index: 7 });
  await registry.close();
  await perform("backup", { work_dir: standby, to });
  expect(await perform("check", { from: to })).toContain("cluster c1, up to commit 7");
  await perform("restore", { from: to, work_dir });
  const restored = await readRegistry(work_dir);
  const isCopied = ([key]) => String(key) !== "restoration/pending";
  expect({ ...restored, entries: restored.entries.filter(isCopied) }).toEqual({
    entries,
    replica: undefined,
  });
  expect(restored.entries).toHaveLength(entries.length + 1);
});

test("nothing is overwritten: a locked directory, a registry with records, or a file", async ({
  cluster,
}) => {
  const flags = { from: BACKUP, work_dir: join(cluster.dir, "master") };
  const lock = await lockWorkDir(flags.work_dir);
  await expectRefusal("restore", flags, "is in use by process");
  await lock.release();
  await perform("restore", flags);
  await expectRefusal("restore", flags, "has records already");

  const to = join(cluster.dir, "precious");
  writeFileSync(to, "precious");
  await expectRefusal("backup", { work_dir: flags.work_dir, to }, "exists already");
  await expectRefusal("backup", { work_dir: flags.work_dir, to: join(to, "below") }, "Cannot write");
  expect([readFileSync(to, "utf8"), readdirSync(cluster.dir).sort()]).toEqual([
    "precious",
    ["master", "precious"],
  ]);
});

const zipped = readFileSync(BACKUP);
const plain = gunzipSync(zipped);

test.for([
  ["truncated", zipped.subarray(0, -1), "is not a whole backup"],
  ["empty", Buffer.alloc(0), "is not a whole backup"],
  ["not compressed", plain, "is not a whole backup"],
  ["another program's", gzipSync('{"name":"other"}\n'), "is not a whole backup"],
  ["cut, and compressed again", gzipSync(plain.subarray(0, -1)), "fails its checksum"],
  ["of a newer format", gzipSync(`{"holdfast_registry_format":${NEWER}}\n`), `has format ${NEWER}`],
] as const)("a backup that is %s is refused", async ([, bytes, message], { cluster }) => {
  const from = join(cluster.dir, "backup.gz");
  writeFileSync(from, bytes);
  for (const action of ["check", "dump"]) await expectRefusal(action, { from }, message);
  await expectRefusal("restore", { from, work_dir: join(cluster.dir, "master") }, message);
  expect(readdirSync(cluster.dir)).toEqual(["backup.gz"]);
});

test("records that contradict each other fail the check, and are not restored", async ({ cluster }) => {
  const entries = (await readBackup(BACKUP)).entries.filter(([key]) => !String(key).startsWith("framework/"));
  const from = join(cluster.dir, "backup.gz");
  await writeBackup(from, { entries, replica: undefined });
  await expectRefusal("check", { from }, "no record of that framework");
  await expectRefusal(
    "restore",
    { from, work_dir: join(cluster.dir, "master") },
    "no record of that framework",
  );
});

test("a registry of a newer format is refused untouched", async ({ cluster }) => {
  const work_dir = cluster.dir;
  const registry = await openRegistry(work_dir);
  await registry.write([[FORMAT_KEY, Buffer.from(String(NEWER))]], undefined);
  await registry.close();
  const file = join(registry.directory, "data.mdb");
  const before = readFileSync(file);
  await expectRefusal("backup", { work_dir, to: join(work_dir, "backup.gz") }, `has format ${NEWER}`);
  await expectRefusal("restore", { work_dir, from: BACKUP }, `has format ${NEWER}`);
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("a directory without a registry is refused, and gets none", async ({ cluster }) => {
  const work_dir = join(cluster.dir, "master");
  mkdirSync(work_dir);
  for (const action of ["check", "dump"]) await expectRefusal(action, { work_dir }, "There is no registry");
  await expectRefusal("backup", { work_dir, to: join(work_dir, "backup.gz") }, "There is no registry");
  expect(readdirSync(work_dir)).toEqual([]);
});

test.for([
  ["repair", {}, "Say what to do"],
  ["backup", { work_dir: "a" }, "backup takes"],
  ["restore", { from: "a", to: "b" }, "restore takes"],
  ["check", { from: "a", work_dir: "b" }, "Give either"],
] as const)("%s with %j says what is needed", ([action, flags, message]) =>
  expectRefusal(action, flags, message),
);

test("a backup goes through a pipe, and leaves no file named -", async ({ cluster }) => {
  const script = `"$@" registry restore --from=- --work_dir=first < "$BACKUP" &&
    "$@" registry backup --work_dir=first --to=- > copy.gz &&
    "$@" registry backup --work_dir=first --to=- | "$@" registry check --from=-`;
  const { stdout, stderr } = await promisify(execFile)("sh", ["-c", script, "sh", ...HOLDFAST], {
    cwd: cluster.dir,
    env: { ...process.env, BACKUP },
  });
  const [, counts] = /^Restored .*?: (.*)/.exec(stdout) ?? [];
  expect(stdout).toContain(`The backup on stdin is sound: ${counts}`);
  expect(stderr).toBe(`Wrote to stdout: ${counts}\n`.repeat(2));
  expect(await perform("check", { from: join(cluster.dir, "copy.gz") })).toContain(counts);
  expect(readdirSync(cluster.dir).sort()).toEqual(["copy.gz", "first"]);
});
