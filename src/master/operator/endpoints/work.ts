/** Executors and offers as the older endpoints show them. */
import type { Executor } from "../../../cluster/index.js";
import { type CommandInfo, Environment, type Offer } from "../../../wire/generated/mesos.js";
import { resourceListJson, roleOf } from "./resources.js";
import { labelsJson, messageJson } from "./values.js";

export function executorJson({ tenancy, info }: Executor) {
  return {
    executor_id: info.executor_id.value,
    name: info.name ?? "",
    framework_id: info.framework_id?.value ?? "",
    command: commandJson(info.command ?? {}),
    resources: resourceListJson(info.resources),
    role: roleOf(info.resources),
    labels: labelsJson(info.labels),
    type: info.type,
    slave_id: tenancy.agent.id,
  };
}

export function offerJson(offer: Offer) {
  return {
    id: offer.id.value,
    framework_id: offer.framework_id.value,
    allocation_info: offer.allocation_info,
    slave_id: offer.agent_id.value,
    resources: resourceListJson(offer.resources),
  };
}

function commandJson({ shell, value, arguments: argv = [], environment, uris = [] }: CommandInfo) {
  return {
    shell,
    value,
    argv,
    environment: messageJson(Environment, environment),
    uris: uris.map((uri) => ({ value: uri.value, executable: uri.executable ?? false })),
  };
}
