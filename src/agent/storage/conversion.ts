import { isPersistentVolume } from "../../resources/format.js";
import { applyCheckpointed, applyOperation, needsCheckpointing } from "../../resources/operations.js";
import type { Resources } from "../../resources/resources.js";
import { validateResources } from "../../resources/validate.js";
import type { Offer_Operation, Resource } from "../../wire/generated/mesos.js";
import type { Volumes } from "./volumes.js";

export interface Holdings {
  /** What `--resources` says. */
  readonly declared: Resources;
  /** The same, with reservations and volumes. */
  readonly total: Resources;
  readonly inUse: readonly Resource[];
  readonly volumes: Volumes;
}

export interface Outcome {
  readonly total: Resources;
  readonly created: readonly Resource[];
  readonly destroyed: readonly Resource[];
}

export const checkpointedOf = (total: Resources) =>
  total.filter(needsCheckpointing).toWire("post-refinement");

/** What an operation makes of the agent's resources. Throws if it cannot be applied. It changes nothing. */
export function outcomeOf(
  info: Offer_Operation,
  { declared, total: before, inUse, volumes }: Holdings,
): Outcome {
  if (info.type === "CREATE_DISK" || info.type === "DESTROY_DISK") {
    throw new Error("this agent has no resource providers");
  }
  const total = validateResources(resourcesIn(info)) ?? applyOperation(before, info);
  if (typeof total === "string") throw new Error(total);
  const restored = applyCheckpointed(declared, checkpointedOf(total));
  if (typeof restored === "string" || !restored.equals(total)) {
    throw new Error("only dynamic reservations and persistent volumes can be changed");
  }

  const byDirectory = (resources: Resources) => {
    const list = checkpointedOf(resources).filter(isPersistentVolume);
    const found = new Map(list.map((volume) => [volumes.directoryOf(volume), volume]));
    if (found.size < list.length) throw new Error("two volumes would have the same directory");
    return found;
  };
  const [old, now] = [byDirectory(before), byDirectory(total)];
  const created = [...now].flatMap(([directory, volume]) => (old.has(directory) ? [] : volume));
  const destroyed = [...old].flatMap(([directory, volume]) => (now.has(directory) ? [] : volume));
  if (info.type === "CREATE" && created.length < (info.create?.volumes?.length ?? 0)) {
    throw new Error("each volume needs a disk.persistence.id that its role does not have yet");
  }
  if (info.type !== "DESTROY" && destroyed.length > 0)
    throw new Error("only DESTROY may remove or move a volume");
  const busy = volumes.directoriesOf(inUse).find((directory) => old.has(directory) && !now.has(directory));
  if (busy !== undefined) throw new Error(`a task or an executor still uses ${busy}`);
  return { total, created, destroyed };
}

function resourcesIn(operation: Offer_Operation): Resource[] {
  const { reserve, unreserve, create, destroy, grow_volume, shrink_volume } = operation;
  return [
    ...[reserve?.resources, reserve?.source, unreserve?.resources, create?.volumes, destroy?.volumes],
    ...[grow_volume?.volume, grow_volume?.addition, shrink_volume?.volume],
  ].flatMap((resources) => resources ?? []);
}
