/** What would happen to the cluster's agents and frameworks, and where they are. */

import { lookup } from "node:dns/promises";
import { validateVersion } from "../../cluster/index.js";
import { MESOS_VERSION } from "../../version.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import { isLoopback, trustIn } from "../../wire/networks.js";
import { type Survey, WITHOUT_REGISTRY } from "../survey.js";
import { type Findings, noteAny } from "./findings.js";

/** A scheduler that is restarted is seldom back sooner. */
const SHORT_TIMEOUT_SECONDS = 60;

const isPrivate = trustIn([
  { address: "10.0.0.0", prefixBits: 8 },
  { address: "172.16.0.0", prefixBits: 12 },
  { address: "192.168.0.0", prefixBits: 16 },
]);

export function checkAgents(survey: Survey, { blockers, differences, unseen }: Findings): void {
  const agents = survey.agents.agents ?? [];
  const those = (isChosen: (agent: (typeof agents)[number]) => unknown) =>
    agents.filter(isChosen).map(({ agent_info }) => agent_info.hostname);
  const tooOld = those(({ version }) => validateVersion(version));
  noteAny(blockers, tooOld, "Agents older than Mesos 1.0 are turned away. Upgrade");
  noteAny(
    unseen,
    those(({ version }) => !validateVersion(version) && version !== MESOS_VERSION),
    `Only agents of Mesos ${MESOS_VERSION} have been tried with Holdfast, and these are of another release:`,
  );
  const withPlugins = those(({ resource_providers }) => resource_providers?.length);
  noteAny(unseen, withPlugins, "No real storage plugin has been tried with Holdfast. These have one:");
  noteAny(
    differences,
    those(({ drain_info }) => drain_info?.state === "DRAINING"),
    "A drain that is under way at the switch waits for holdfast held carry-out. Draining now:",
  );
  noteAny(
    differences,
    survey.absentAgents.filter(({ fate }) => fate === "UNREACHABLE").map(({ id }) => id.value),
    "An unreachable agent is orphaned after --agent_orphan_timeout, and its networks are not known here:",
  );
  if (!survey.showsRegistry) unseen.push(WITHOUT_REGISTRY);
}

/** @param flags Those that Holdfast would have. */
export function checkFrameworks(
  survey: Survey,
  flags: ReadonlyMap<string, string>,
  findings: Findings,
): void {
  const infos = (survey.frameworks.frameworks ?? []).map(({ framework_info }) => framework_info);
  const those = (isChosen: (info: (typeof infos)[number]) => unknown) =>
    infos.filter(isChosen).map(({ name }) => name);
  noteAny(
    findings.differences,
    those(({ failover_timeout = 0 }) => failover_timeout < SHORT_TIMEOUT_SECONDS),
    "With a failover timeout under a minute, a framework and its tasks are lost if a master sees its scheduler disconnect. Stop only masters, and no scheduler of:",
  );
  noteAny(
    findings.differences,
    those(({ checkpoint }) => !checkpoint),
    "Without checkpointing, tasks are lost if a master sees their agent disconnect. Restart no agent that has tasks of:",
  );
  if (flags.has("zk") || flags.get("authenticate_frameworks") !== "true") return;
  noteAny(
    findings.blockers,
    those(({ id }) => survey.driverPids.has(id?.value ?? "")),
    "Without ZooKeeper, a v0 driver cannot be made to authenticate with a new master, and is aborted at its next call. As after a restart of Mesos, be ready to restart:",
  );
}

/** The /24 of each private address, which leaves room for its neighbours, and each other address alone. */
export async function networksOf(survey: Survey, findings: Findings): Promise<string[]> {
  const pids = [
    survey.master?.pid,
    ...(survey.agents.agents ?? []).map(({ pid }) => pid),
    ...survey.driverPids.values(),
  ];
  const addresses = pids.flatMap((pid) => parsePid(pid ?? "")?.host ?? []);
  const unplaced: string[] = [];
  for (const { framework_info: info } of survey.frameworks.frameworks ?? []) {
    if (survey.driverPids.has(info.id?.value ?? "")) continue;
    const found = info.hostname
      ? await lookup(info.hostname, { family: 4 }).catch(() => undefined)
      : undefined;
    if (found) addresses.push(found.address);
    else unplaced.push(info.name);
  }
  noteAny(
    findings.unseen,
    unplaced,
    "Mesos does not say where these HTTP frameworks are. Add their networks to --trusted_networks:",
  );
  findings.unseen.push(
    "Operators, proxies and collectors are served only from --trusted_networks, unless they authenticate. Add theirs.",
  );
  const networks = addresses.map((address) => {
    if (isLoopback(address)) return "127.0.0.0/8";
    return isPrivate(address) ? address.replace(/\d+$/, "0/24") : `${address}/32`;
  });
  return [...new Set(networks)].sort();
}
