import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { describe, expect } from "vitest";
import { RESTORATION, type Storable } from "../src/cluster/model/records.js";
import type { State } from "../src/cluster/model/state.js";
import { writeOf } from "../src/cluster/model/stored.js";
import { decodeRecords, idleCluster } from "../src/master/offline.js";
import { readBackup } from "../src/registry/backup.js";
import { openRegistry, readRegistry, registryDirectory } from "../src/registry/lmdb-registry.js";
import { StoredRecord } from "../src/wire/generated/registry.js";
import { toJson } from "../src/wire/json.js";
import type { FieldType } from "../src/wire/schema.js";
import { test } from "./support/fixture.js";

const ROOT = fileURLToPath(new URL("stored-registries", import.meta.url));
const RELEASES = readdirSync(ROOT).filter((name) => name !== "README.md");

function unpack(release: string, workDir: string): string {
  const directory = registryDirectory(workDir);
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, "data.mdb"), gunzipSync(readFileSync(join(ROOT, release, "data.mdb.gz"))));
  return workDir;
}

function dumpOf(release: string) {
  const lines = readFileSync(join(ROOT, release, "dump.jsonl"), "utf8")
    .trimEnd()
    .split("\n");
  return lines.map((line) => JSON.parse(line));
}

const asJson = (records: StoredRecord[]) => records.map((each) => JSON.parse(toJson(StoredRecord, each)));

function* thingsIn(state: State): Generator<Storable> {
  if (state.turn.changed.has(RESTORATION)) yield RESTORATION;
  for (const table of [
    state.frameworks,
    state.tombstones,
    state.machines,
    state.quotas,
    state.weights,
    state.issuers,
  ])
    yield* table.values();
  yield* state.history.changes;
  for (const { past } of [...state.frameworks.values(), ...state.frameworks.completed])
    yield* [...past.runs, ...past.unlisted, ...past.releases, ...(past.removal ? [past.removal] : [])];
  for (const agent of state.agents.values()) {
    yield* [agent, ...agent.operations.values()];
    for (const { tasks, executors } of agent.tenancies.values())
      yield* [...tasks.values(), ...executors.values()];
  }
}

describe.each(RELEASES)("the stored registry %s", (release) => {
  test("means what it meant, as a database and as a backup", async ({ cluster }) => {
    const { entries } = await readRegistry(unpack(release, cluster.dir));
    expect(asJson(decodeRecords(release, entries))).toEqual(dumpOf(release));
    expect((await readBackup(join(ROOT, release, "backup.gz"))).entries).toEqual(entries);
  });

  test("is recovered whole, and each thing is changed and deleted under its old key", async ({ cluster }) => {
    const registry = await openRegistry(unpack(release, cluster.dir));
    cluster.defer(() => registry.close());
    const records = () => Array.from(registry.records(), ([, record]) => record);
    // No deadline has passed at time 0.
    const things = [...thingsIn(idleCluster(records(), 0).state)];
    await registry.commit(things.map((thing) => writeOf(thing, true)));
    expect(asJson(records())).toMatchObject(dumpOf(release));
    await registry.commit(things.map((thing) => writeOf(thing, false)));
    expect(records()).toEqual([]);
  });
});

/** Names each of the registry's own fields and enum values: those in `values`, or without them, all. */
function* partsOf(type: FieldType, values?: readonly unknown[]): Generator<string> {
  if (typeof type === "string" || !type.name.startsWith("holdfast.registry.")) return;
  if (type.kind === "enum") {
    for (const name of values ?? type.names.values()) yield `${type.name}.${name}`;
    return;
  }
  for (const field of type.fields) {
    const found = values?.flatMap((value) => (value as Record<string, unknown>)[field.name] ?? []);
    if (!found || found.some((value) => value !== false)) yield `${type.name}.${field.name}`;
    yield* partsOf(field.type, found);
  }
}

test("every kind of record, field and enum value has a stored example", () => {
  const stored = new Set(partsOf(StoredRecord, RELEASES.flatMap(dumpOf)));
  expect(stored).toEqual(new Set(partsOf(StoredRecord)));
});
