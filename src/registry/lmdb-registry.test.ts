import { mkdtemp, readFile, rm, stat, truncate, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { FatalError } from "../system/errors.js";
import { StoredRecord } from "../wire/generated/registry.js";
import { unpackBatch } from "./batch.js";
import { openDatabase } from "./database.js";
import { decodeValue, FORMAT_KEY, FORMAT_VERSION, packWrites } from "./format.js";
import { openRegistry, registryDirectory } from "./lmdb-registry.js";

let workDir = "";
beforeEach(async () => {
  // The dot must not make LMDB take the directory for a file.
  workDir = await mkdtemp(join(tmpdir(), "holdfast.registry-"));
});
afterEach(() => rm(workDir, { recursive: true, force: true }));

const dataFile = () => join(registryDirectory(workDir), "data.mdb");
const put = (key, name) => ({ key, record: { framework: { info: { user: "u", name }, registered_ms: 1 } } });

/** Opens the registry, commits each batch, and gives the names that it then holds. */
async function session(...batches) {
  const registry = await openRegistry(workDir);
  try {
    for (const batch of batches) await registry.commit(batch);
    return [...registry.records()].map(([, { framework }]) => framework.info.name).sort();
  } finally {
    await registry.close();
  }
}

async function expectRefusal(message) {
  const before = await readFile(dataFile());
  const error = await session().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(FatalError);
  expect(error.message).toMatch(message);
  expect(error.message).toContain(registryDirectory(workDir));
  expect(error.message).not.toContain("\n");
  expect((await readFile(dataFile())).equals(before)).toBe(true);
}

test("a commit's writes apply in order, and are there after a reopening", async () => {
  await session(
    [put("framework/a", "a1"), put("framework/b", "b1")],
    [{ key: "framework/a" }, put("framework/a", "a2"), { key: "framework/b" }, { key: "framework/never" }],
  );
  expect(await session()).toEqual(["a2"]);
});

test("keys that are long, or differ only in bytes that are not text, stay apart", async () => {
  const long = `task/${"x".repeat(5000)}`;
  await session([
    put(`${long}1`, "1"),
    put(`${long}2`, "2"),
    put("task/\udc80", "3"),
    put("task/\udc81", "4"),
  ]);
  expect(await session([{ key: `${long}2` }])).toEqual(["1", "3", "4"]);
});

test("records of every size are read back whole, between small ones", async () => {
  const names = [10, 3000, 10, 70_000, 10, 3_000_000, 10].map((length, index) =>
    String(index).repeat(length),
  );
  expect(await session(names.map((name, index) => put(`framework/${index}`, name)))).toEqual(names);
  expect(await session()).toEqual(names);
});

test.runIf(process.platform === "linux")(
  "a file that grows is mapped only once, and takes only its room",
  async () => {
    const registry = await openRegistry(workDir);
    onTestFinished(() => registry.close());
    for (const size of [1e5, 1e6, 1e7]) await registry.commit([put(`framework/${size}`, "x".repeat(size))]);
    const maps = (await readFile("/proc/self/maps", "utf8")).split("\n");
    expect(maps.filter((line) => line.endsWith(dataFile()))).toHaveLength(1);
    expect(registry.sizeBytes()).toBeLessThan(2e7);
  },
);

test("a commit with a record that cannot be encoded stores nothing", async () => {
  await expect(session([put("framework/a", "a"), put("framework/b", undefined)])).rejects.toThrow(/name/);
  expect(await session()).toEqual([]);
});

test("only its owner can read the registry", async () => {
  await session();
  expect((await stat(registryDirectory(workDir))).mode & 0o077).toBe(0);
});

test("a newer format is refused untouched", async () => {
  await session([put("framework/a", "a")]);
  const database = openDatabase(registryDirectory(workDir));
  database.putSync(FORMAT_KEY, Buffer.from(String(FORMAT_VERSION + 1)));
  await database.close();
  await expectRefusal(/has format \d+, and this release reads up to \d+/);
});

test.each([
  ["overwritten", () => writeFile(dataFile(), Buffer.alloc(20_000, "junk")), /is corrupt: data.mdb/],
  ["truncated", () => truncate(dataFile(), 8192), /is corrupt: data.mdb/],
  [
    "changed in one record",
    async () => {
      const data = await readFile(dataFile());
      data[data.indexOf("needle")] ^= 1;
      await writeFile(dataFile(), data);
    },
    /is corrupt: the record "framework\/a" fails its checksum/,
  ],
])("a file that was %s is refused untouched, in one line", async (_how, damage, message) => {
  await session([put("framework/a", "needle")]);
  await damage();
  await expectRefusal(message);
});

test.each([
  ["start", "throw new Error()"],
  ["load LMDB", "process.dlopen = () => { throw new Error() }"],
])("a registry is not called corrupt because its check could not %s", async (_step, sabotage) => {
  await session([put("framework/a", "a")]);
  await writeFile(join(workDir, "sabotage.cjs"), sabotage);
  vi.stubEnv("NODE_OPTIONS", `--require=${join(workDir, "sabotage.cjs")}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expectRefusal(/^Cannot open the registry .* ended with status 1/);
});

test("reads back a record that is denser than a peer's input may be", () => {
  const info = { user: "u", name: "n", capabilities: Array(1_400_000).fill({}) };
  const [[key, value]] = unpackBatch(
    packWrites([{ key: "k", record: { framework: { info, registered_ms: 1 } } }]),
  );
  expect(decodeValue(StoredRecord, key, value).framework.info.capabilities.length).toBe(1_400_000);
});

test("a file that is too large to map is not called corrupt", async () => {
  await session([put("framework/a", "a")]);
  // In each of LMDB's two first pages, the number of the last page stands 104 bytes after the size of the map.
  const data = await readFile(dataFile());
  const mapSize = Buffer.from(new BigUint64Array([2n ** 30n]).buffer);
  for (let at = data.indexOf(mapSize); at >= 0; at = data.indexOf(mapSize, at + 1))
    data.writeBigUInt64LE(2n ** 40n, at + 104);
  await writeFile(dataFile(), data);
  await expectRefusal(/^Cannot open the registry in .*: there is no room in memory to map it/);
});
