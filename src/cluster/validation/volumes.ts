import { isPersistentVolume } from "../../resources/format.js";
import { consumedBy, needsCheckpointing } from "../../resources/operations.js";
import { Resources } from "../../resources/resources.js";
import { toThousandths } from "../../resources/scalars.js";
import type {
  Offer_Operation_Create,
  Offer_Operation_Destroy,
  Offer_Operation_GrowVolume,
  Offer_Operation_ShrinkVolume,
  Resource,
} from "../../wire/generated/mesos.js";
import { hasCapability } from "../../wire/meanings.js";
import type { OperationContext } from "./operation-context.js";
import { brief, type Problem } from "./problem.js";
import { validateAgentKnowsRoles, validatePrincipal } from "./reservations.js";
import { needsAgentWith, validateEach, validateUniqueVolumeIds } from "./resource-use.js";

export function validateCreate({ volumes = [] }: Offer_Operation_Create, context: OperationContext): Problem {
  const ids = new Set(volumes.map(({ disk }) => disk?.persistence?.id));
  const existing = context.agentTotal
    .filterKinds(({ template }) => ids.has(template.disk?.persistence?.id) && needsCheckpointing(template))
    .toWire("post-refinement");
  return (
    validateEach(
      "create.volumes",
      volumes,
      (volume) => volumeProblem(volume) ?? creationProblem(volume, context),
    ) ??
    // Mesos takes a second shared volume with the same id for a copy, and loses the disk under it.
    validateUniqueVolumeIds([...existing, ...volumes.filter(hasSize)]) ??
    validateAgentKnowsRoles("create.volumes", volumes, context)
  );
}

export function validateDestroy(
  { volumes = [] }: Offer_Operation_Destroy,
  context: OperationContext,
): Problem {
  const doomed = Resources.fromWire(volumes).withSingleCopies();
  if (doomed.isEmpty) return "'destroy.volumes' must have at least one volume with a size above 0";
  const problem = validateEach("destroy.volumes", volumes.filter(hasSize), volumeProblem);
  if (problem) return problem;
  const missing = doomed.filter((volume) => !volume.provider_id).minus(context.agentTotal);
  if (!missing.isEmpty) {
    return `'destroy.volumes' has ${brief(missing)}, but the agent does not; describe each volume as it was created`;
  }
  const inUse = doomed.intersect(context.agentClaimed);
  if (inUse.isEmpty) return undefined;
  return `'destroy.volumes' has ${brief(inUse)}, but it is in use; stop its tasks and executors first`;
}

export function validateGrow(
  { volume, addition }: Offer_Operation_GrowVolume,
  context: OperationContext,
): Problem {
  if (!hasSize(addition)) return "'grow_volume.addition' must be a scalar above 0";
  const problem = validateResizable("grow_volume.volume", volume, context);
  if (problem) return problem;
  const diskUnderVolume = consumedBy({ type: "CREATE", create: { volumes: [volume] } });
  const merges = diskUnderVolume.plus(Resources.fromWire([addition])).toWire("post-refinement").length === 1;
  if (merges && addition.allocation_info?.role === volume.allocation_info?.role) return undefined;
  return `'grow_volume.addition' must be more of the disk that the volume is on, such as ${brief(diskUnderVolume)}`;
}

export function validateShrink(
  { volume, subtract }: Offer_Operation_ShrinkVolume,
  context: OperationContext,
): Problem {
  const problem = validateResizable("shrink_volume.volume", volume, context);
  if (problem) return problem;
  const size = volume.scalar?.value ?? 0;
  const thousandths = toThousandths(subtract.value);
  if (thousandths > 0 && thousandths < toThousandths(size)) return undefined;
  return `'shrink_volume.subtract' must be above 0 and below the volume's size of ${size}, not ${subtract.value}`;
}

const hasSize = (resource: Resource): boolean => (resource.scalar?.value ?? 0) > 0;

function volumeProblem(resource: Resource): Problem {
  if (!isPersistentVolume(resource)) return "it must be a persistent volume, with 'disk.persistence'";
  return resource.disk?.volume?.mode === "RO" ? "its 'disk.volume.mode' must be RW" : undefined;
}

function creationProblem({ shared, disk }: Resource, context: OperationContext): Problem {
  if (shared && context.frameworkInfo && !hasCapability(context.frameworkInfo, "SHARED_RESOURCES")) {
    return "a shared volume needs the SHARED_RESOURCES capability; add it to 'framework_info.capabilities'";
  }
  // Mesos lets this through, and the agent aborts when it looks for the volume's directory.
  if (disk?.source?.type === "RAW" || disk?.source?.type === "BLOCK") {
    return "a volume needs a file system; use the root disk, or a PATH or MOUNT disk";
  }
  return validatePrincipal("disk.persistence.principal", disk?.persistence?.principal, context);
}

function validateResizable(
  field: string,
  volume: Resource,
  { agentCapabilities }: OperationContext,
): Problem {
  return validateEach(field, [volume], () => {
    // Mesos skips its checks for an empty volume, and aborts when growing it turns cpus into disk.
    if (!hasSize(volume)) return "its size must be the volume's present one";
    if (volume.provider_id)
      return "only a volume on the agent's own disk can be resized, with no 'provider_id'";
    if (volume.shared) return "only a volume that is not 'shared' can be resized";
    if (volume.disk?.source?.type === "MOUNT")
      return "only a volume on the root disk or a PATH disk can be resized";
    return agentCapabilities.has("RESIZE_VOLUME")
      ? volumeProblem(volume)
      : needsAgentWith("RESIZE_VOLUME", "resizing");
  });
}
