import { isPersistentVolume } from "../../resources/format.js";
import type { TaskInfo } from "../../wire/generated/mesos.js";

/** The message for a launch that this agent could run only in part. */
export function needsStockAgent(feature: string): string {
  return `Holdfast's bundled agent does not support ${feature}. Use a stock mesos-agent for this task.`;
}

const UNSUPPORTED: readonly (readonly [feature: string, isUsedBy: (task: TaskInfo) => unknown])[] = [
  [
    "container images (container.docker, container.mesos.image)",
    ({ container }) => container?.type === "DOCKER" || container?.docker || container?.mesos?.image,
  ],
  ["custom executors (executor)", (task) => task.executor],
  ["volumes (container.volumes)", ({ container }) => container?.volumes?.length],
  ["persistent volumes (resources.disk.persistence)", (task) => task.resources?.some(isPersistentVolume)],
  [
    "container networks (container.network_infos, container.hostname)",
    ({ container }) => container?.hostname || container?.network_infos?.some((network) => network.name),
  ],
  [
    "isolation (container.linux_info, container.rlimit_info, container.tty_info)",
    ({ container }) => container?.linux_info || container?.rlimit_info || container?.tty_info,
  ],
  ["resource limits (limits)", (task) => task.limits?.size],
  ["fetching URIs (command.uris)", (task) => task.command?.uris?.length],
  ["health checks (health_check)", (task) => task.health_check],
  ["checks (check)", (task) => task.check],
  [
    "secret references (command.environment)",
    ({ command }) => command?.environment?.variables?.some(({ secret }) => secret?.reference),
  ],
];

/** Why this agent cannot run the task as it was described, if it cannot. */
export function refusalOf(task: TaskInfo): string | undefined {
  const unsupported = UNSUPPORTED.find(([, isUsedBy]) => isUsedBy(task));
  return unsupported && needsStockAgent(unsupported[0]);
}
