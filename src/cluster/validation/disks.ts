import { isPersistentVolume } from "../../resources/format.js";
import type {
  Offer_Operation_CreateDisk,
  Offer_Operation_DestroyDisk,
  Resource,
} from "../../wire/generated/mesos.js";
import type { OperationContext } from "./operation-context.js";
import type { Problem } from "./problem.js";
import { needsAgentWith } from "./resource-use.js";

export function validateCreateDisk(create: Offer_Operation_CreateDisk, context: OperationContext): Problem {
  const problem = validateProvided("create_disk.source", create.source, context);
  if (problem) return problem;
  const disk = create.source.disk?.source;
  if (disk?.type !== "RAW") return "'create_disk.source' must be a RAW disk";
  if (create.target_type !== "MOUNT" && create.target_type !== "BLOCK") {
    return `'create_disk.target_type' must be MOUNT or BLOCK, not ${create.target_type}`;
  }
  if ((disk.profile === undefined) !== (create.target_profile === undefined)) return undefined;
  return disk.profile === undefined
    ? "'create_disk.target_profile' must be set, since the source has no profile"
    : "Leave out 'create_disk.target_profile', since the source has a profile";
}

export function validateDestroyDisk(
  { source }: Offer_Operation_DestroyDisk,
  context: OperationContext,
): Problem {
  const problem = validateProvided("destroy_disk.source", source, context);
  if (problem) return problem;
  const disk = source.disk?.source;
  if (disk?.type !== "MOUNT" && disk?.type !== "BLOCK" && disk?.type !== "RAW") {
    return "'destroy_disk.source' must be a MOUNT, BLOCK or RAW disk";
  }
  if (disk.id === undefined)
    return "'destroy_disk.source' must be a disk with a 'disk.source.id', not a storage pool";
  return isPersistentVolume(source)
    ? "'destroy_disk.source' holds a persistent volume; DESTROY that first"
    : undefined;
}

function validateProvided(field: string, source: Resource, { agentCapabilities }: OperationContext): Problem {
  if (!agentCapabilities.has("RESOURCE_PROVIDER")) return needsAgentWith("RESOURCE_PROVIDER", `'${field}'`);
  return source.provider_id
    ? undefined
    : `'${field}' must be a resource provider's disk, with a 'provider_id'`;
}
