/** Works out what a move from a running Mesos master would mean. It only reads. */

import { isRefusal } from "../../client/errors.js";
import { getJson } from "../../client/http.js";
import type { Credential } from "../../flags/credentials.js";
import { type MasterConfig, parseMasterFlags } from "../../master/flags.js";
import { describeError } from "../../system/errors.js";
import { RESERVED_FILES } from "../../system/open-files.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import { importedWrites } from "../imported.js";
import { type Survey, survey } from "../survey.js";
import { Findings } from "./findings.js";
import { carriedFlags, check } from "./flags.js";
import { checkAgents, checkFrameworks, networksOf } from "./peers.js";
import { checkZooKeeper } from "./zookeeper.js";

const WORK_DIR = "/var/lib/holdfast";
/** With ZooKeeper the two kinds of master run side by side. */
const PORT_SHIFT = 5;
const ZK_FILE = "file:///etc/holdfast/zk";

export interface PreflightOptions {
  readonly from: string;
  readonly credential: Credential | undefined;
  /** The file that it came from. */
  readonly credentialFile: string | undefined;
  /** Flags for Holdfast, in place of those that Mesos shows. */
  readonly own: ReadonlyMap<string, string>;
  readonly openFileLimit: number;
}

export async function preflight(
  options: PreflightOptions,
): Promise<{ findings: Findings; flags: Map<string, string> }> {
  const { from, credential, own } = options;
  const findings = new Findings();
  const found = await survey(from, credential);
  const shown = await flagsShownBy(found.url, credential, findings);
  const flags = carriedFlags(
    Object.fromEntries(Object.entries(shown).filter(([name]) => !own.has(name))),
    findings,
  );
  for (const [name, value] of own) if (check(name, value, findings)) flags.set(name, value);
  const add = (name: string, value: string | undefined) =>
    value !== undefined && !own.has(name) && flags.set(name, value);
  add("work_dir", WORK_DIR);
  if (!own.has("trusted_networks")) add("trusted_networks", (await networksOf(found, findings)).join(","));
  const { host, port = 0 } = parsePid(found.master?.pid ?? "") ?? {};
  // Agents obey only the address that they were given.
  if (!["ip", "ip_discovery_command", "advertise_ip"].some((name) => flags.has(name)))
    add("advertise_ip", host);
  if (flags.has("zk")) {
    add("port", String(Number(shown.port ?? port) + PORT_SHIFT));
    if (flags.has("advertise_port")) add("advertise_port", String(port + PORT_SHIFT));
    add("import_credential", options.credentialFile);
    findings.differences.push(
      `The command is for the leader's machine. Give each other master its own addresses. Those who reach a master without ZooKeeper need the new --port.`,
    );
  }

  checkAgents(found, findings);
  checkFrameworks(found, flags, findings);
  checkOpenFiles(found, options.openFileLimit, findings);
  const config = checkTogether(found, flags, findings);
  if (config?.zk) await checkZooKeeper(config.zk, findings);
  if (flags.get("zk")?.includes("@")) {
    findings.unseen.push(
      `The password in --zk is not shown. Put the whole address in ${ZK_FILE.slice("file://".length)}.`,
    );
    flags.set("zk", ZK_FILE);
  }
  findings.unseen.push(
    "Mesos does not show its LIBPROCESS_* variables, such as those for TLS. Give Holdfast the same.",
  );
  return { findings, flags };
}

async function flagsShownBy(
  url: URL,
  credential: Credential | undefined,
  findings: Findings,
): Promise<Record<string, string>> {
  try {
    return (await getJson<{ flags: Record<string, string> }>(new URL("flags", url), { credential })).flags;
  } catch (error) {
    if (!isRefusal(error, 403)) throw error;
    findings.blockers.push(
      "Mesos does not show its flags, so the command lacks them. Give a --credential that has view_flags.",
    );
    return {};
  }
}

/** Starts a core on the import, as a master with these flags would. */
function checkTogether(
  found: Survey,
  flags: ReadonlyMap<string, string>,
  findings: Findings,
): MasterConfig | undefined {
  const readable = [...flags].filter(([name, value]) => isReadable(name, value));
  // Without the credentials, asking for them would pass for a mistake.
  const lacksCredentials = flags.has("credentials") && !readable.some(([name]) => name === "credentials");
  const args = readable
    .filter(([name]) => !(lacksCredentials && name.startsWith("authenticate")))
    .map(([name, value]) => `--${name}=${value}`);
  try {
    const { config, notices } = parseMasterFlags(args);
    findings.differences.push(...notices);
    importedWrites(found, config.agentOrphanTimeoutMs, Date.now());
    return config;
  } catch (error) {
    findings.blockers.push(describeError(error));
    return undefined;
  }
}

function isReadable(name: string, value: string): boolean {
  const findings = new Findings();
  return check(name, value, findings) && findings.unseen.length === 0;
}

function checkOpenFiles({ agents, frameworks }: Survey, limit: number, findings: Findings): void {
  const peers = (agents.agents?.length ?? 0) + (frameworks.frameworks?.length ?? 0);
  const needed = 2 * peers + RESERVED_FILES;
  if (limit < needed)
    findings.blockers.push(
      `The limit on open files is ${limit} here, and this cluster needs ${needed}. Raise it, with room to grow.`,
    );
}
