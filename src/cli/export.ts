import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal } from "../client/errors.js";
import { exchange, getJson } from "../client/http.js";
import { isThroughZooKeeper, LeaderWatch, locateLeader } from "../client/leader.js";
import type { Operator } from "../client/operator.js";
import { mayPass } from "../client/retry.js";
import { flag } from "../flags/table.js";
import { duration, path } from "../flags/values.js";
import { type Comparison, Delivery } from "../migration/delivery.js";
import { readSaved, type Saved, takeFromHoldfast, writeSaved } from "../migration/saved.js";
import { flagOf } from "../migration/survey.js";
import { plural } from "../reports/format.js";
import { describeError, FatalError } from "../system/errors.js";
import { tell } from "./command.js";
import { type Access, JSON_OUTPUT, operatorCommand } from "./operate/command.js";
import { Exit } from "./operate/exit.js";
import { print, printJson } from "./operate/print.js";

/** How soon it notices that Mesos leads. */
const LOOK_INTERVAL_MS = 20;
const SAVE_INTERVAL_MS = 1000;
const HEALTH = {
  headers: { "content-type": "application/json" },
  body: Buffer.from('{"type":"GET_HEALTH"}'),
};

export const command = operatorCommand({
  name: "export",
  description:
    "Hands the cluster back to Mesos. It saves Holdfast's settings, and waits for you to switch the masters.\n" +
    "Then it gives Mesos those settings, and compares the two. It can be run again at any point.",
  example: "holdfast export --master=zk://zk1:2181/mesos",
  settings: {
    file: flag(
      "file",
      path,
      "holdfast-export.json",
      "Where the settings are saved, with how far it has got.",
    ),
    timeoutMs: flag("timeout", duration, "10mins", "How long to wait for the agents, once Mesos leads."),
    json: JSON_OUTPUT,
  },
  async run(operator, { file, timeoutMs, json }, _operands, access) {
    const earlier = await readSaved(file);
    const { fresh, url } = await saveUntilMesosLeads(operator, access, file, earlier);
    const saved = fresh ?? earlier;
    if (!saved)
      throw new FatalError(
        `Mesos leads already, and there is no ${file}. Give the --file of the run that saved the settings.`,
      );
    tell(`Mesos leads. Giving it the settings that were saved at ${saved.savedAt}.`);
    // One write at a time, since two parts of the delivery report their progress.
    let writing = Promise.resolve();
    const onProgress = () => {
      writing = writing.then(() => writeSaved(file, saved));
      return writing;
    };
    const mesos = { master: url.href, credential: access.credential };
    const callsAgents = !isThroughZooKeeper(access.master);
    const delivery = new Delivery({ ...mesos, saved, isFresh: !!fresh, callsAgents, timeoutMs, onProgress });
    report(await delivery.run(), json);
  },
});

async function saveUntilMesosLeads(
  operator: Operator,
  access: Access,
  file: string,
  earlier: Saved | undefined,
): Promise<{ fresh?: Saved; url: URL }> {
  const { master, credential } = access;
  const done = new AbortController();
  let watch: LeaderWatch | undefined;
  let fresh: Saved | undefined;
  let nextSaveMs = 0;
  let said = "";
  const say = (message: string) => {
    if (message !== said) tell(message);
    said = message;
  };
  try {
    for (; ; await sleep(LOOK_INTERVAL_MS)) {
      try {
        watch ??= new LeaderWatch(master, await locateLeader(master), done.signal);
        const { url, deposed: signal } = watch;
        // Only a leader that has recovered answers a call. A standby's redirect would lead back to a master that has stopped.
        await exchange(new URL("api/v1", url), { credential, signal, isElected: true, ...HEALTH });
        if (!("holdfast_version" in (await getJson<object>(new URL("version", url), { credential, signal }))))
          return { fresh, url };
        if (performance.now() < nextSaveMs) continue;
        if (!fresh) await requireSameAddress(operator, master);
        await exchange(new URL("holdfast/hand-over", url), { credential, signal, body: new Uint8Array() });
        const taken = await takeFromHoldfast(url.href, credential);
        await writeSaved(file, taken);
        [fresh, nextSaveMs] = [taken, performance.now() + SAVE_INTERVAL_MS];
        say(
          `Saved the settings in ${file}. They cannot change while this waits. ${taken.removing.length > 0 ? "A removal has begun: let it finish." : "Switch the masters now."}`,
        );
      } catch (error) {
        if (isRefusal(error, 409)) throw new Exit("blocked", describeError(error));
        const saved = fresh ?? earlier;
        // Between two requests, Mesos may have taken the place of Holdfast.
        if (!saved || (!mayPass(error) && !isRefusal(error, 404))) throw error;
        say(`No master answers. Waiting for Mesos to lead, with the settings of ${saved.savedAt}.`);
      }
    }
  } finally {
    done.abort();
  }
}

async function requireSameAddress(operator: Operator, master: string): Promise<void> {
  const zk = await flagOf(operator, "zk");
  if (zk && !isThroughZooKeeper(master))
    throw new FatalError(`Mesos will lead at another address. Give --master=${zk}`);
}

function report(comparison: Comparison, json: boolean): void {
  const { same, different, only_in_mesos, not_carried, awaited_agents, silent_drivers } = comparison;
  const section = (heading: string, lines: readonly string[]) =>
    lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
  if (json) printJson(comparison);
  else
    print(
      `${plural(same.length, "setting")} of Holdfast's ${same.length === 1 ? "is" : "are"} the same in Mesos.`,
      ...section("Mesos lacks these, or has other values:", different),
      ...section("Only Mesos has these:", only_in_mesos),
      ...section(
        "These are about agents that are away. Mesos would admit one that returns, so keep them stopped:",
        not_carried,
      ),
      ...section("These agents have yet to return:", awaited_agents),
      ...section(
        "These v0 frameworks have yet to return. Restart any that has a fixed master address, with its framework id:",
        silent_drivers,
      ),
    );
  if (awaited_agents.length > 0)
    throw new Exit("timedOut", "Not every agent has returned. Run this again when they have.");
  if (different.length > 0) throw new Exit("blocked", "Mesos does not have all of Holdfast's settings.");
}
