import type { ClusterView } from "../../../cluster/index.js";
import { HOLDFAST_VERSION } from "../../../version.js";
import { DomainInfo } from "../../../wire/generated/mesos.js";
import type { MasterContext } from "../../context.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { VERSION_INFO } from "../version.js";
import { usagesOf } from "../view/usage.js";
import type { Visit } from "../visit.js";
import { agentInfoJson, agentJson } from "./agents.js";
import { frameworksJson } from "./frameworks.js";
import { double, messageJson, seconds } from "./values.js";

/** `/version` */
export const VERSION_JSON = {
  ...VERSION_INFO,
  build_time: double(VERSION_INFO.build_time ?? 0),
  holdfast_version: HOLDFAST_VERSION,
};

/** `/state` */
export function stateJson(
  { master, sight }: Visit,
  { agents, frameworks }: ClusterView,
  pacer: Pacer,
): Pieces {
  return new Pieces({
    ...VERSION_JSON,
    ...masterJson(master),
    ...(sight.may("view_flags") && flagsJson(master)),
    activated_slaves: double(agents.activeCount),
    deactivated_slaves: double(agents.inactiveCount),
    unreachable_slaves: double(agents.unreachableCount),
    slaves: lazily(agents.registered, async (agent) => agentJson(agent, await usagesOf(pacer, agent))),
    recovered_slaves: lazily(agents.recovered, agentInfoJson),
    ...frameworksJson(frameworks, pacer).members,
    orphan_tasks: [],
  });
}

function masterJson({ info, startedMs, electedMs }: MasterContext) {
  const { id, pid, port, hostname, capabilities = [] } = info;
  const domain = messageJson(DomainInfo, info.domain);
  return {
    start_time: seconds(startedMs),
    elected_time: seconds(electedMs),
    id,
    pid,
    hostname,
    capabilities: capabilities.map(({ type }) => type),
    domain,
    leader: pid,
    leader_info: { id, pid, port, hostname, domain },
  };
}

function flagsJson({ config }: MasterContext) {
  return { cluster: config.cluster, log_dir: config.flags.log_dir, flags: config.flags };
}
