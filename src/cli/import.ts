import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../client/errors.js";
import { isThroughZooKeeper } from "../client/leader.js";
import { credential } from "../flags/credentials.js";
import { parseFlags } from "../flags/parse.js";
import { type FlagTable, flag, optional, required } from "../flags/table.js";
import { boolean, path, text } from "../flags/values.js";
import { MASTER_FLAGS } from "../master/flags.js";
import { countRecords, hasRecords, withRegistry } from "../master/offline.js";
import { changesTo, importedWrites, isReplaceable } from "../migration/imported.js";
import { pauseAfterSurveyMs, type Survey, survey, WITHOUT_REGISTRY } from "../migration/survey.js";
import { errorCode, FatalError } from "../system/errors.js";
import { withoutPassword } from "../zookeeper/flags.js";
import { type Command, tell } from "./command.js";

export const SOURCE = {
  from: required(
    "from",
    { ...text, placeholder: "URL", redact: withoutPassword },
    "The running master: host:port, a URL or a zk:// address.",
  ),
  credential: optional(
    "credential",
    credential,
    "A file with a principal that may see everything, and its secret.",
  ),
};

const FLAGS = {
  settings: {
    ...SOURCE,
    workDir: required(
      "work_dir",
      path,
      "The new master's work directory. No master may have run on it since its last import or export.",
    ),
    follow: flag(
      "follow",
      boolean,
      "false",
      "Keep the copy up to date, and end when the master has stopped.",
    ),
    agentOrphanTimeoutMs: MASTER_FLAGS.settings.agentOrphanTimeoutMs,
  },
  // On a master's machine MESOS_WORK_DIR is the old master's.
  variablePrefix: false,
} satisfies FlagTable;

export const command: Command = {
  usage: "import --from=URL --work_dir=PATH [FLAGS]",
  description:
    "Copies what agents cannot tell a new master: quota, weights, maintenance, drained agents, and the\n" +
    "agents and frameworks to expect. It only reads from the running master.",
  example: "holdfast import --from=10.0.0.5:5050 --work_dir=/var/lib/holdfast",
  flags: FLAGS,

  async run(args) {
    const { from, workDir, credential, agentOrphanTimeoutMs, follow } = parseFlags(FLAGS, args).config;
    if (follow && isThroughZooKeeper(from))
      throw new FatalError(
        "--follow is not for a zk:// address. Masters that have that --zk follow Mesos by themselves.",
      );
    const first = await survey(from, credential);
    if (!first.showsRegistry) tell(WITHOUT_REGISTRY);
    // One time throughout, so that a record changes only when Mesos's answers do.
    const beganMs = Date.now();
    await withRegistry(workDir, async (registry) => {
      if (!isReplaceable(registry) || registry.replica()) throw hasRecords(registry);
      const store = async (found: Survey) => {
        const writes = importedWrites(found, agentOrphanTimeoutMs, beganMs);
        const changes = await changesTo(registry, writes);
        if (changes.length > 0) await registry.commit(changes);
        const counts = countRecords(writes.flatMap(({ record }) => record ?? []));
        if (changes.length > 0 || found === first)
          console.log(`Imported into ${registry.directory}: ${counts}.`);
      };
      await store(first);
      if (!follow) return;
      tell("Following Mesos until it stops.");
      await followUntilStopped(async () => store(await survey(from, credential)));
    });
    return 0;
  },
};

/** Mesos that is slow or unwell may still change its settings. Only a closed port shows that it has stopped. */
async function followUntilStopped(importOnce: () => Promise<void>): Promise<void> {
  let [freshMs, said, pauseMs] = [Date.now(), "", 0];
  for (;;) {
    await sleep(pauseMs);
    const startMs = Date.now();
    try {
      await importOnce();
      if (said) tell("Reading Mesos again.");
      [freshMs, said] = [startMs, ""];
    } catch (error) {
      if (!(error instanceof MasterError)) throw error;
      const freshness = `The copy is as of ${new Date(freshMs).toISOString()}, ${Date.now() - freshMs} ms ago.`;
      if (errorCode(error.cause) === "ECONNREFUSED") return console.log(`Mesos has stopped. ${freshness}`);
      if (error.message !== said) tell(`${error.message}. ${freshness} Trying again.`);
      said = error.message;
    }
    pauseMs = pauseAfterSurveyMs(Date.now() - startMs);
  }
}
