import { Resources } from "../../resources/resources.js";
import type { CommandInfo, ContainerInfo, DiscoveryInfo, ExecutorInfo } from "../../wire/generated/mesos.js";

const NO_BYTES = new Uint8Array();

/**
 * The first field in which two descriptions of an executor differ. Frameworks rely on how little Mesos
 * compares: an unset field equals its default, most lists have no order, and whatever is not named here
 * (labels, the grace period, a Mesos image, networks, secrets) may change from task to task.
 */
export function executorDifference(a: ExecutorInfo, b: ExecutorInfo): keyof ExecutorInfo | undefined {
  if (a === b) return undefined;
  if (a.type !== b.type) return "type";
  if (a.executor_id.value !== b.executor_id.value) return "executor_id";
  if (!sameText(a.framework_id?.value, b.framework_id?.value)) return "framework_id";
  if (!sameText(a.name, b.name)) return "name";
  if (!sameText(a.source, b.source)) return "source";
  if (Buffer.compare(a.data ?? NO_BYTES, b.data ?? NO_BYTES) !== 0) return "data";
  if (!sameResources(a, b)) return "resources";
  if (!sameCommand(a.command, b.command)) return "command";
  if (!sameContainer(a.container, b.container)) return "container";
  return sameDiscovery(a.discovery, b.discovery) ? undefined : "discovery";
}

/** The role that an executor's resources are allocated to. */
export const allocationRoleOf = (executor: ExecutorInfo): string | undefined =>
  executor.resources?.[0]?.allocation_info?.role;

function sameResources(a: ExecutorInfo, b: ExecutorInfo): boolean {
  const resources = Resources.fromWire(a.resources);
  if (!resources.equals(Resources.fromWire(b.resources))) return false;
  return resources.isEmpty || allocationRoleOf(a) === allocationRoleOf(b);
}

function sameCommand(a: CommandInfo = {}, b: CommandInfo = {}): boolean {
  return (
    sameText(a.value, b.value) &&
    sameText(a.user, b.user) &&
    (a.shell ?? true) === (b.shell ?? true) &&
    (a.arguments?.length ?? 0) === (b.arguments?.length ?? 0) &&
    (a.arguments ?? []).every((argument, index) => argument === b.arguments?.[index]) &&
    sameItems(a.uris, b.uris, (uri) => [
      uri.value,
      !!uri.executable,
      uri.extract ?? true,
      uri.output_file ?? "",
    ]) &&
    sameItems(a.environment?.variables, b.environment?.variables, ({ name, value = "" }) => [name, value])
  );
}

function sameContainer(a: Partial<ContainerInfo> = {}, b: Partial<ContainerInfo> = {}): boolean {
  return (
    (a.type ?? "DOCKER") === (b.type ?? "DOCKER") &&
    sameText(a.hostname, b.hostname) &&
    sameItems(a.volumes, b.volumes, ({ container_path, host_path = "", mode }) => [
      container_path,
      host_path,
      mode,
    ]) &&
    sameDocker(a, b)
  );
}

function sameDocker({ docker: a }: Partial<ContainerInfo>, { docker: b }: Partial<ContainerInfo>): boolean {
  return (
    sameText(a?.image, b?.image) &&
    (a?.network ?? "HOST") === (b?.network ?? "HOST") &&
    !a?.privileged === !b?.privileged &&
    !a?.force_pull_image === !b?.force_pull_image &&
    sameItems(a?.parameters, b?.parameters, ({ key, value }) => [key, value]) &&
    sameItems(a?.port_mappings, b?.port_mappings, (m) => [m.host_port, m.container_port, m.protocol ?? ""])
  );
}

function sameDiscovery(a: Partial<DiscoveryInfo> = {}, b: Partial<DiscoveryInfo> = {}): boolean {
  return (
    (a.visibility ?? "FRAMEWORK") === (b.visibility ?? "FRAMEWORK") &&
    (["name", "environment", "location", "version"] as const).every((field) =>
      sameText(a[field], b[field]),
    ) &&
    sameItems(a.labels?.labels, b.labels?.labels, ({ key, value = "" }) => [key, value]) &&
    sameItems(a.ports?.ports, b.ports?.ports, (port) => [
      port.number,
      port.name ?? "",
      port.protocol ?? "",
      port.visibility ?? "FRAMEWORK",
    ])
  );
}

const sameText = (a = "", b = ""): boolean => a === b;

/** As long as each other, and each item of `a` is somewhere in `b`. */
function sameItems<T>(
  a: readonly T[] | undefined,
  b: readonly T[] | undefined,
  identityOf: (item: T) => unknown[],
): boolean {
  if ((a?.length ?? 0) !== (b?.length ?? 0)) return false;
  const keyOf = (item: T) => JSON.stringify(identityOf(item));
  const keys = new Set(b?.map(keyOf));
  return (a ?? []).every((item) => keys.has(keyOf(item)));
}
