import { MasterError } from "../client/errors.js";
import { readBody, send, understand } from "../client/http.js";
import { locateMaster } from "../client/leader.js";
import { Operator } from "../client/operator.js";
import { type Credential, credential } from "../flags/credentials.js";
import { parseFlags } from "../flags/parse.js";
import { type FlagTable, optional, required } from "../flags/table.js";
import { path, text } from "../flags/values.js";
import { MASTER_FLAGS } from "../master/flags.js";
import { type AbsentAgent, importedWrites, type Survey } from "../master/import.js";
import { countRecords, fillEmptyRegistry } from "../master/offline.js";
import { unpackBatch } from "../registry/batch.js";
import { packWrites } from "../registry/format.js";
import { registryDirectory } from "../registry/lmdb-registry.js";
import { FatalError } from "../system/errors.js";
import { AgentID, DrainInfo, TimeInfo } from "../wire/generated/mesos.js";
import { fromJsonValue, parseJson } from "../wire/json.js";
import { withoutPassword } from "../zookeeper/flags.js";
import { type Command, tell } from "./command.js";

const FLAGS = {
  settings: {
    from: required(
      "from",
      { ...text, placeholder: "URL", redact: withoutPassword },
      "The running master: host:port, a URL or a zk:// address.",
    ),
    workDir: required("work_dir", path, "The new master's work directory. It must have no registry yet."),
    credential: optional(
      "credential",
      credential,
      "A file with a principal that may see everything, and its secret.",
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
    const { from, workDir, credential, agentOrphanTimeoutMs } = parseFlags(FLAGS, args).config;
    const writes = importedWrites(await survey(from, credential), agentOrphanTimeoutMs, Date.now());
    await fillEmptyRegistry(workDir, [...unpackBatch(packWrites(writes))]);
    const records = writes.flatMap(({ record }) => record ?? []);
    console.log(`Imported into ${registryDirectory(workDir)}: ${countRecords(records)}.`);
    return 0;
  },
};

async function survey(master: string, credential: Credential | undefined): Promise<Survey> {
  const operator = new Operator({ master, credential });
  const { get_agents: agents = {} } = await operator.call({ type: "GET_AGENTS" });
  const { get_frameworks: frameworks = {} } = await operator.call({ type: "GET_FRAMEWORKS" });
  const { get_quota } = await operator.call({ type: "GET_QUOTA" });
  const { get_weights } = await operator.call({ type: "GET_WEIGHTS" });
  const { get_maintenance_schedule } = await operator.call({ type: "GET_MAINTENANCE_SCHEDULE" });
  const { get_maintenance_status } = await operator.call({ type: "GET_MAINTENANCE_STATUS" });

  const quotas = get_quota?.status.configs ?? [];
  const weights = get_weights?.weight_infos ?? [];

  const summary = await read(new URL("state-summary", await locateMaster(master)), credential, frameworksIn);
  // A standby does not redirect this one, so it is asked of whoever answered the last.
  const registry = await readMesosRegistry(summary.url, credential);
  refuseHidden("quota", registry.quotaRoles, quotas);
  refuseHidden("weight", registry.weightRoles, weights);
  return {
    agents,
    absentAgents: registry.absentAgents,
    frameworks,
    ...summary.value,
    quotas,
    weights,
    schedule: get_maintenance_schedule?.schedule ?? {},
    downMachines: get_maintenance_status?.status.down_machines ?? [],
  };
}

/** What only Mesos's registry shows. No ACL filters it. */
interface MesosRegistry {
  readonly absentAgents: readonly AbsentAgent[];
  readonly quotaRoles: readonly string[];
  readonly weightRoles: readonly string[];
}

async function readMesosRegistry(leader: URL, credential: Credential | undefined): Promise<MesosRegistry> {
  try {
    return (await read(new URL("registrar(1)/registry", leader), credential, registryIn)).value;
  } catch (error) {
    // Holdfast has no such endpoint, and Mesos's --firewall_rules can forbid it.
    if (!(error instanceof MasterError) || (error.status !== 404 && error.status !== 403)) throw error;
    tell(
      "That master does not show its registry. Agents that are unreachable or gone are not imported, " +
        "nor is anything that ACLs hide.",
    );
    return { absentAgents: [], quotaRoles: [], weightRoles: [] };
  }
}

function refuseHidden(setting: string, roles: readonly string[], shown: readonly { role?: string }[]): void {
  const shownRoles = new Set(shown.map(({ role }) => role));
  const hidden = roles.filter((role) => !shownRoles.has(role));
  if (hidden.length === 0) return;
  throw new FatalError(
    `The master hides the ${setting} of ${hidden.join(", ")}. Give a --credential that may see every role.`,
  );
}

async function read<T>(
  url: URL,
  credential: Credential | undefined,
  interpret: (json: unknown) => T,
): Promise<{ url: URL; value: T }> {
  const reply = await send(url, { credential });
  const body = await readBody(reply);
  return { url: reply.url, value: understand(reply.url, () => interpret(parseJson(body.toString()))) };
}

function frameworksIn(summary: unknown): Pick<Survey, "driverPids" | "removingIds"> {
  const { frameworks = [] } = summary as { frameworks?: { id: string; pid?: string; state?: string }[] };
  return {
    driverPids: new Map(frameworks.flatMap(({ id, pid }) => (pid ? [[id, pid]] : []))),
    removingIds: new Set(frameworks.filter(({ state }) => state === "REMOVING").map(({ id }) => id)),
  };
}

function registryIn(registry: unknown): MesosRegistry {
  const { quota_configs = [], weights = [] } = registry as {
    quota_configs?: { role: string }[];
    weights?: { info: { role: string; weight: number } }[];
  };
  return {
    absentAgents: absentAgentsIn(registry),
    quotaRoles: quota_configs.map(({ role }) => role),
    weightRoles: weights.filter(({ info }) => info.weight !== 1).map(({ info }) => info.role),
  };
}

interface ListedAgent {
  readonly id?: unknown;
  readonly info?: { readonly id?: unknown };
  readonly timestamp?: unknown;
  readonly drain_info?: unknown;
  readonly deactivated?: boolean;
}

function absentAgentsIn(registry: unknown): AbsentAgent[] {
  const lists = registry as Record<string, { slaves?: ListedAgent[] } | undefined>;
  const fates = { slaves: "RECOVERED", unreachable: "UNREACHABLE", gone: "GONE" } as const;
  return Object.entries(fates).flatMap(([list, fate]) =>
    (lists[list]?.slaves ?? []).map(({ id, info, timestamp, drain_info, deactivated = false }) => ({
      id: fromJsonValue(AgentID, id ?? info?.id),
      fate,
      since: timestamp ? fromJsonValue(TimeInfo, timestamp) : undefined,
      drain: drain_info ? fromJsonValue(DrainInfo, drain_info) : undefined,
      deactivated,
    })),
  );
}
