import { execFileSync } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchDirectory } from "../system/testing/scratch.js";
import { fuzzRuns } from "../wire/testing/arbitraries.js";
import { isPlainlyReadable } from "./checks.js";
import { openRegistry, registryDirectory } from "./lmdb-registry.js";
import { isPlainlyWhole } from "./page-walk.js";

const put = (key, length) => ({
  key,
  record: { framework: { info: { user: "u", name: "n".repeat(length) }, registered_ms: 1 } },
});

/** Long keys make the tree three deep, and some values have pages of their own. */
const RECORDS = Array.from({ length: 120 }, (_, index) =>
  put(`framework/${index}/${"k".repeat(400)}`, index % 20 === 0 ? 9000 : 100),
);

/** Calls `check` with the registry's directory before the first commit, and after each. */
async function write(batches, check = () => {}) {
  const workDir = scratchDirectory();
  const registry = await openRegistry(workDir);
  check(registry.directory);
  for (const batch of batches) {
    await registry.commit(batch);
    check(registry.directory);
  }
  await registry.close();
  return workDir;
}

function walk(directory) {
  const file = openSync(join(directory, "data.mdb"), "r");
  try {
    return isPlainlyWhole(file);
  } finally {
    closeSync(file);
  }
}

test("it vouches for a registry after any commits, so that the probe is not needed", async () => {
  const keys = fc.integer({ min: 0, max: 60 }).map((index) => `framework/${index}/${"k".repeat(index * 15)}`);
  const lengths = fc.option(fc.constantFrom(0, 300, 1900, 2100, 4100, 300_000), { freq: 3 });
  const writes = fc
    .tuple(keys, lengths)
    .map(([key, length]) => (length === null ? { key } : put(key, length)));
  const batches = fc.array(fc.array(writes, { minLength: 1, maxLength: 60, size: "max" }), { maxLength: 8 });
  const property = fc.asyncProperty(batches, async (each) => {
    const workDir = await write(each, (directory) => expect(walk(directory)).toBe(true));
    expect(isPlainlyReadable(registryDirectory(workDir))).toBe(true);
  });
  await fc.assert(property, fuzzRuns(10));
});

/** Prints, for each work directory, how many records were read or why they were refused. */
const READER = `
  import { openRegistry } from "#built/lmdb-registry.js";
  for (const workDir of process.argv.slice(1)) {
    try {
      const registry = await openRegistry(workDir);
      try { console.log(registry.load().length); } finally { await registry.close(); }
    } catch (error) { console.log(error.message.includes("is corrupt") ? "corrupt" : error.message); }
  }`.replace("#built", new URL("../../dist/registry", import.meta.url).href);

test("a damaged file that it vouches for is read whole or called corrupt, and kills no reader", async () => {
  const source = registryDirectory(await write([RECORDS, RECORDS.slice(0, 1), RECORDS.slice(0, 1)]));
  const whole = readFileSync(join(source, "data.mdb"));
  const pageBytes = whole.readUInt32LE(48);
  const places = fc.tuple(fc.nat(whole.length / pageBytes - 1), fc.nat(40), fc.nat(11), fc.boolean());
  const flips = fc.tuple(places, fc.nat(7)).map(([[page, index, within, isInNode], bit]) => (bytes) => {
    // Most of a page is keys and values, which only their checksums guard. The rest is what LMDB trusts.
    const start = page * pageBytes;
    const node = 24 + bytes.readUInt16LE(start + 24 + 2 * (index % 4)) + within;
    bytes[start + (isInNode ? node % pageBytes : index)] ^= 1 << bit;
    return bytes;
  });
  const metaFlips = fc.tuple(fc.nat(1), fc.nat(151), fc.nat(7)).map(([page, at, bit]) => (bytes) => {
    bytes[page * pageBytes + at] ^= 1 << bit;
    return bytes;
  });
  const cuts = fc.nat(whole.length).map((length) => (bytes) => bytes.subarray(0, length));
  const damage = fc.oneof({ weight: 6, arbitrary: flips }, { weight: 3, arbitrary: metaFlips }, cuts);

  const scratch = scratchDirectory();
  const { numRuns, seed } = fuzzRuns(400);
  const vouchedFor = fc.sample(damage, { numRuns, seed }).flatMap((spoil, index) => {
    const workDir = join(scratch, String(index));
    const directory = registryDirectory(workDir);
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, "data.mdb"), spoil(Buffer.from(whole)));
    writeFileSync(join(directory, "lock.mdb"), index % 2 === 0 ? "" : "junk".repeat(3000));
    return isPlainlyReadable(directory) ? [workDir] : [];
  });
  expect(vouchedFor.length).toBeLessThan(numRuns * 0.8);

  const output = execFileSync(process.execPath, ["--input-type=module", "-e", READER, ...vouchedFor]);
  expect(new Set(String(output).trim().split("\n"))).toEqual(new Set([String(RECORDS.length), "corrupt"]));
});
