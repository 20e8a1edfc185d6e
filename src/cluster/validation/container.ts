import type { ContainerInfo, Volume, Volume_Source } from "../../wire/generated/mesos.js";
import { firstProblem, missingFor, type Problem } from "./problem.js";

const SOURCE_BODY = {
  DOCKER_VOLUME: "docker_volume",
  HOST_PATH: "host_path",
  SANDBOX_PATH: "sandbox_path",
  SECRET: "secret",
  CSI_VOLUME: "csi_volume",
} as const;

export function validateContainer(field: string, container: ContainerInfo | undefined): Problem {
  if (!container) return undefined;
  return (
    firstProblem(container.volumes, (volume, index) =>
      validateVolume(`${field}.volumes[${index}]`, volume),
    ) ?? validateDocker(field, container)
  );
}

/** Whether a task runs in its executor's cgroups. */
export const sharesCgroups = (container: ContainerInfo | undefined): boolean =>
  container?.linux_info?.share_cgroups ?? true;

function validateDocker(field: string, { type, docker }: ContainerInfo): Problem {
  if (type !== "DOCKER") return undefined;
  if (!docker) return missingFor(type, `${field}.docker`);
  return docker.parameters?.some(({ key }) => key === "name")
    ? `Leave "name" out of '${field}.docker.parameters': the agent finds a container by the name it gave it`
    : undefined;
}

function validateVolume(field: string, { host_path, image, source }: Volume): Problem {
  if ([host_path, image, source].filter((origin) => origin !== undefined).length !== 1) {
    return `'${field}' must have exactly one of 'host_path', 'image' and 'source'`;
  }
  return source && validateSource(`${field}.source`, source);
}

function validateSource(field: string, source: Volume_Source): Problem {
  const { type = "UNKNOWN" } = source;
  if (type === "UNKNOWN") return `'${field}.type' must be one of ${Object.keys(SOURCE_BODY).join(", ")}`;
  if (!source[SOURCE_BODY[type]]) return missingFor(type, `${field}.${SOURCE_BODY[type]}`);
  return type === "CSI_VOLUME" && !source.csi_volume?.static_provisioning
    ? missingFor(type, `${field}.csi_volume.static_provisioning`)
    : undefined;
}
