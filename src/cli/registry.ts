import { pipeline } from "node:stream/promises";
import { parseFlags } from "../flags/parse.js";
import { type ConfigOf, type FlagTable, optional } from "../flags/table.js";
import { path } from "../flags/values.js";
import { checkRecords, countRecords, decodeRecords, fillEmptyRegistry } from "../master/offline.js";
import { backupName, readBackup, STANDARD_STREAM, writeBackup } from "../registry/backup.js";
import { readRegistry, registryDirectory } from "../registry/lmdb-registry.js";
import { goOnWithoutAbsent } from "../registry/replication/roll-call.js";
import { SharedLog } from "../registry/replication/shared-log.js";
import { errorCode, FatalError, fatal } from "../system/errors.js";
import { StoredRecord } from "../wire/generated/registry.js";
import { toJson } from "../wire/json.js";
import { formatZooKeeperAddress } from "../zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS } from "../zookeeper/election.js";
import { zooKeeperAddress } from "../zookeeper/flags.js";
import { Session } from "../zookeeper/session.js";
import type { Command } from "./command.js";

const FLAGS = {
  settings: {
    workDir: optional("work_dir", path, "A master's work directory."),
    to: optional("to", path, "The backup to write, or - for stdout."),
    from: optional("from", path, "The backup to read, or - for stdin."),
    zk: optional("zk", zooKeeperAddress, "The masters' --zk."),
  },
  // A MESOS_WORK_DIR left in a shell must not choose what is restored over.
  variablePrefix: false,
} satisfies FlagTable;

type Config = ConfigOf<typeof FLAGS>;

const ACTIONS = new Map([
  ["backup", backup],
  ["restore", restore],
  ["check", check],
  ["dump", dump],
  ["reseed", reseed],
]);

export const command: Command = {
  usage: "registry backup|restore|check|dump|reseed [FLAGS]",
  description: [
    "backup   Copies the registry in --work_dir to the new file --to. The master may be running.",
    "restore  Fills the empty --work_dir from the backup --from.",
    "check    Checks that a master could start from --work_dir, or from the backup --from.",
    "dump     Prints each record of --work_dir, or of the backup --from, as a line of JSON.",
    "reseed   After --zk has lost the registry, has the masters that run go on without those that do not.",
  ].join("\n"),
  example: "holdfast registry backup --work_dir=/var/lib/holdfast --to=registry.gz",
  flags: FLAGS,

  async run([name = "", ...args]) {
    const action = ACTIONS.get(name);
    if (!action)
      throw new FatalError("Say what to do: holdfast registry backup, restore, check, dump or reseed.");
    await action(parseFlags(FLAGS, args).config);
    return 0;
  },
};

async function backup({ workDir, to, from }: Config): Promise<void> {
  if (!workDir || !to || from) throw new FatalError("backup takes --work_dir=PATH and --to=FILE.");
  const { contents, records } = await load({ workDir });
  await writeBackup(to, contents);
  if (to === STANDARD_STREAM) console.error(`Wrote to stdout: ${countRecords(records)}.`);
  else console.log(`Wrote ${to}: ${countRecords(records)}.`);
}

async function restore({ workDir, to, from }: Config): Promise<void> {
  if (!workDir || !from || to) throw new FatalError("restore takes --from=FILE and --work_dir=PATH.");
  const { source, contents, records } = await load({ from });
  checkRecords(source, records);
  await fillEmptyRegistry(workDir, contents.entries);
  console.log(`Restored ${registryDirectory(workDir)}: ${countRecords(records)}.`);
}

async function check(config: Config): Promise<void> {
  const { source, contents, records } = await load(config);
  checkRecords(source, records);
  console.log(`${source} is sound: ${countRecords(records)}.`);
  const { replica } = contents;
  if (replica) console.log(`It is a copy of cluster ${replica.clusterId}, up to commit ${replica.index}.`);
}

async function dump(config: Config): Promise<void> {
  const { records } = await load(config);
  function* lines() {
    for (const record of records) yield `${toJson(StoredRecord, record)}\n`;
  }
  // A reader such as `head` may leave early.
  await pipeline(lines, process.stdout, { end: false }).catch((error: unknown) => {
    if (errorCode(error) !== "EPIPE") throw error;
  });
}

async function reseed({ zk: address }: Config): Promise<void> {
  if (!address) throw new FatalError("reseed takes --zk=zk://HOSTS/PATH.");
  const session = new Session({ address, timeoutMs: DEFAULT_SESSION_TIMEOUT_MS });
  try {
    const { name, replica } = await goOnWithoutAbsent(new SharedLog(session, address));
    console.log(`Founded the registry again on the copy of ${name}, up to commit ${replica?.index}.`);
    console.log("It may be out of date, so its orders are held. holdfast held lists them.");
  } catch (error) {
    throw error instanceof FatalError
      ? error
      : fatal(`Cannot reseed ${formatZooKeeperAddress(address)}`, error);
  } finally {
    await session.close();
  }
}

async function load({ workDir, from, to }: Partial<Config>) {
  const place = workDir ?? from;
  if (!place || to || (workDir && from)) throw new FatalError("Give either --work_dir=PATH or --from=FILE.");
  const source = workDir ? `The registry in ${registryDirectory(place)}` : backupName(place);
  const contents = workDir ? await readRegistry(place) : await readBackup(place);
  return { source, contents, records: decodeRecords(source, contents.entries) };
}
