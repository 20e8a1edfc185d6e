import { describe, expect, test } from "vitest";
import { Resources } from "../../resources/resources.js";
import type {
  AgentInfo_Capability_Type,
  Offer_Operation,
  Offer_Operation_CreateDisk,
  Resource,
  Resource_DiskInfo_Source,
} from "../../wire/generated/mesos.js";
import { providerOf, validateOperation } from "./operation.js";
import type { OperationContext } from "./operation-context.js";
import {
  capabilitiesBut,
  prepared,
  ROLE,
  reserved,
  scalar,
  sharedVolume,
  testRules,
  volume,
} from "./testing/fixtures.js";

type Setting = Partial<OperationContext>;

const FRAMEWORK = { user: "root", name: "f", role: ROLE };
const OPERATOR = { frameworkInfo: undefined, role: undefined };
const SHARING = { frameworkInfo: { ...FRAMEWORK, capabilities: [{ type: "SHARED_RESOURCES" }] } } as const;
const PROVIDED = { provider_id: { value: "p1" } };
const CPU = scalar("cpus", 1);
const RESERVED_CPU = reserved(CPU, ROLE);
const RESERVED_DISK = reserved(scalar("disk", 64), ROLE);
const STATIC_CPU = scalar("cpus", 1, { role: ROLE });
const READ_ONLY = volume("v", { volume: { container_path: "d", mode: "RO" } });
const ON_MOUNT = volume("v", { source: { type: "MOUNT", mount: { root: "/m" } } });

const without = (capability: AgentInfo_Capability_Type) => ({
  agentCapabilities: capabilitiesBut(capability),
});

const run =
  (operation: Offer_Operation, setting: Setting = {}) =>
  () => {
    const context: OperationContext = {
      principal: "ops",
      frameworkInfo: FRAMEWORK,
      role: ROLE,
      agentCapabilities: capabilitiesBut(),
      agentTotal: Resources.fromWire([volume("idle"), volume("busy"), sharedVolume("shared")]),
      agentClaimed: Resources.fromWire([volume("busy"), sharedVolume("shared")]),
      ...setting,
    };
    return validateOperation(prepared(operation, context), context);
  };

describe("any operation", () => {
  const unreserve = (...resources: Resource[]): Offer_Operation => ({
    type: "UNRESERVE",
    unreserve: { resources },
  });
  const withId = (resource: Resource) => ({ ...unreserve(resource), id: { value: "o1" } });
  const provided = { ...RESERVED_CPU, ...PROVIDED };
  const allocated = { ...RESERVED_CPU, allocation_info: { role: "web" } };
  testRules([
    ["a launch", run({ type: "LAUNCH", launch: {} }), "'type' must name an operation on reservations"],
    ["no resources", run(unreserve()), "'unreserve.resources' must have at least one resource"],
    ["two providers", run(unreserve(RESERVED_CPU, provided)), "must all have the same 'provider_id'"],
    [
      "nothing of a provider's",
      run(unreserve({ ...provided, scalar: { value: 0 } })),
      "more than 0 of a provider's",
    ],
    ["another role's allocation", run(unreserve(allocated)), `'allocation_info.role' must be "db"`],
    [
      "an operator's allocation",
      run(unreserve(allocated), OPERATOR),
      "an operator acts on unallocated resources",
    ],
    ["half a gpu", run(unreserve(reserved(scalar("gpus", 0.5), ROLE))), "whole number of gpus"],
    ["an id", run(withId(RESERVED_CPU))],
    [
      "an id on an agent with no providers",
      run(withId(RESERVED_CPU), without("RESOURCE_PROVIDER")),
      "'id' needs an agent with the RESOURCE_PROVIDER",
    ],
    [
      "an id on an agent with no feedback",
      run(withId(RESERVED_CPU), without("AGENT_OPERATION_FEEDBACK")),
      "AGENT_OPERATION_FEEDBACK",
    ],
    ["an id for such an agent's provider", run(withId(provided), without("AGENT_OPERATION_FEEDBACK"))],
  ]);

  test("belongs to the provider of its resources", () => {
    const operations = [unreserve(provided), unreserve(RESERVED_CPU), unreserve(), {}];
    expect(operations.map(providerOf)).toEqual([PROVIDED.provider_id, undefined, undefined, undefined]);
  });
});

describe("RESERVE", () => {
  const reserve = (resource: Resource, setting?: Setting) =>
    run({ type: "RESERVE", reserve: { resources: [resource] } }, setting);
  const move = (source: Resource[], resources: Resource[], setting: Setting = OPERATOR) =>
    run({ type: "RESERVE", reserve: { source, resources } }, setting);
  const refined = reserved(CPU, ROLE, "db/a");
  const nested = { role: "db/a", frameworkInfo: { ...FRAMEWORK, role: "db/a" } };
  const web = reserved(CPU, "web");
  testRules([
    ["a reservation", reserve(RESERVED_CPU)],
    ["the old format", reserve({ ...STATIC_CPU, reservation: { principal: "ops" } })],
    ["a refinement", reserve(refined, nested)],
    ["any role for an operator", reserve(web, OPERATOR)],
    ["any principal for a caller with none", reserve(RESERVED_CPU, { principal: undefined })],
    ["no reservation", reserve(CPU), "'reservations' must be DYNAMIC"],
    ["a static reservation", reserve(STATIC_CPU), "'reservations' must be DYNAMIC"],
    ["revocable resources", reserve({ ...RESERVED_CPU, revocable: {} }), "not revocable"],
    [
      "another principal",
      reserve(RESERVED_CPU, { principal: "app" }),
      `must be the caller's principal, "app"`,
    ],
    ["no principal", reserve({ ...STATIC_CPU, reservation: {} }), "'reservations.principal' must be"],
    ["another role than the offer's", reserve(web), 'reserved for the role of the offers, "db"'],
    ["a role that the framework left", reserve(web, { role: "web" }), "only for its own roles"],
    [
      "a nested role on an old agent",
      reserve(refined, { ...nested, ...without("HIERARCHICAL_ROLE") }),
      "HIERARCHICAL_ROLE",
    ],
    [
      "a refinement on an old agent",
      reserve(refined, { ...nested, ...without("RESERVATION_REFINEMENT") }),
      "RESERVATION_REFINEMENT",
    ],
    ["an operator's source", move([web], [RESERVED_CPU])],
    ["a framework's source", move([web], [RESERVED_CPU], {}), "'reserve.source' is only for operators"],
    ["an unusable source", move([{ ...web, revocable: {} }], [RESERVED_CPU]), "'reserve.source' has cpus"],
    [
      "an allocated source",
      move([{ ...web, allocation_info: {} }], [RESERVED_CPU]),
      "Leave 'allocation_info' out",
    ],
    [
      "an empty source",
      move([scalar("cpus", 0)], [RESERVED_CPU]),
      "'reserve.source' must have some resources",
    ],
    ["a mixed source", move([web, CPU], [RESERVED_CPU, RESERVED_CPU]), "all with the same 'reservations'"],
    ["a mixed target", move([CPU, CPU], [RESERVED_CPU, web]), "'reserve.resources' must all have the same"],
    [
      "a source of another size",
      move([web, web], [RESERVED_CPU]),
      "must differ only in their DYNAMIC reservations",
    ],
    [
      "a source that loses its static role",
      move([STATIC_CPU], [web]),
      "must differ only in their DYNAMIC reservations",
    ],
  ]);
});

describe("UNRESERVE", () => {
  const unreserve = (resource: Resource) =>
    run({ type: "UNRESERVE", unreserve: { resources: [resource] } }, { principal: "app" });
  testRules([
    ["another principal's reservation", unreserve(RESERVED_CPU)],
    ["a static reservation", unreserve(STATIC_CPU), "'reservations' must be DYNAMIC"],
    ["a volume", unreserve(volume("v")), "DESTROY it first"],
  ]);
});

describe("CREATE", () => {
  const create = (volumes: Resource[], setting?: Setting) =>
    run({ type: "CREATE", create: { volumes } }, setting);
  testRules([
    ["two volumes", create([ON_MOUNT, volume("w")])],
    ["an id that another role uses", create([reserved(volume("idle"), "web")], OPERATOR)],
    ["plain disk", create([RESERVED_DISK]), "must be a persistent volume"],
    ["a read-only volume", create([READ_ONLY]), "'disk.volume.mode' must be RW"],
    ["one id twice", create([volume("v"), volume("v")]), `'disk.persistence.id' "v"`],
    ["an existing id", create([volume("idle")]), `'disk.persistence.id' "idle"`],
    [
      "an existing shared volume",
      create([sharedVolume("shared")], OPERATOR),
      `'disk.persistence.id' "shared"`,
    ],
    ["a shared volume", create([sharedVolume("v")], SHARING)],
    ["an operator's shared volume", create([sharedVolume("v")], OPERATOR)],
    ["a shared volume without the capability", create([sharedVolume("v")]), "SHARED_RESOURCES"],
    [
      "another principal",
      create([volume("v")], { principal: "app" }),
      "'disk.persistence.principal' must be",
    ],
    ["a block device", create([volume("v", { source: { type: "BLOCK" } })]), "needs a file system"],
    [
      "a nested role on an old agent",
      create([reserved(volume("v"), "db/a")], without("HIERARCHICAL_ROLE")),
      "HIERARCHICAL_ROLE",
    ],
  ]);
});

describe("DESTROY", () => {
  const destroy = (resource: Resource) => run({ type: "DESTROY", destroy: { volumes: [resource] } });
  testRules([
    ["an idle volume", destroy(volume("idle"))],
    ["a provider's volume", destroy(volume("v", {}, PROVIDED))],
    ["an empty volume", destroy(volume("idle", {}, { scalar: { value: 0 } })), "with a size above 0"],
    ["plain disk", destroy(RESERVED_DISK), "must be a persistent volume"],
    ["an unknown volume", destroy(volume("v")), "but the agent does not"],
    ["a volume in use", destroy(volume("busy")), "it is in use"],
    ["a shared volume in use", destroy(sharedVolume("shared")), "it is in use"],
  ]);
});

describe("GROW_VOLUME and SHRINK_VOLUME", () => {
  const grow = (grown: Resource, addition = RESERVED_DISK, setting?: Setting) =>
    run({ type: "GROW_VOLUME", grow_volume: { volume: grown, addition } }, setting);
  const shrink = (shrunk: Resource, value: number) =>
    run({ type: "SHRINK_VOLUME", shrink_volume: { volume: shrunk, subtract: { value } } });
  const source = { type: "PATH", path: { root: "/p" } } as const;
  const notAddable = "'grow_volume.addition' must be more of the disk";
  testRules([
    ["growing", grow(volume("v"))],
    ["growing on a PATH disk", grow(volume("v", { source }), { ...RESERVED_DISK, disk: { source } })],
    [
      "growing by nothing",
      grow(volume("v"), scalar("disk", 0)),
      "'grow_volume.addition' must be a scalar above 0",
    ],
    ["growing by unreserved disk", grow(volume("v"), scalar("disk", 1)), notAddable],
    ["growing by another disk", grow(volume("v", { source })), notAddable],
    [
      "growing by another role's offer",
      grow(volume("v"), { ...RESERVED_DISK, allocation_info: { role: "web" } }),
      notAddable,
    ],
    ["growing an empty volume", grow(volume("v", {}, { scalar: { value: 0 } }), CPU), "its size must be"],
    ["growing plain disk", grow(RESERVED_DISK), "must be a persistent volume"],
    ["growing a provider's volume", grow(volume("v", {}, PROVIDED)), "with no 'provider_id'"],
    ["growing a shared volume", grow(sharedVolume("v")), "not 'shared'"],
    ["growing on an old agent", grow(volume("v"), RESERVED_DISK, without("RESIZE_VOLUME")), "RESIZE_VOLUME"],
    ["shrinking", shrink(volume("v"), 63.999)],
    [
      "shrinking by less than a thousandth",
      shrink(volume("v"), 0.0004),
      "'shrink_volume.subtract' must be above 0",
    ],
    ["shrinking by NaN", shrink(volume("v"), Number.NaN), "not NaN"],
    ["shrinking to nothing", shrink(volume("v"), 64), "below the volume's size of 64"],
    ["shrinking on a MOUNT disk", shrink(ON_MOUNT, 1), "on the root disk or a PATH disk"],
    ["shrinking a read-only volume", shrink(READ_ONLY, 1), "'disk.volume.mode' must be RW"],
  ]);
});

describe("CREATE_DISK and DESTROY_DISK", () => {
  const disk = (source: Resource_DiskInfo_Source) => scalar("disk", 64, { disk: { source }, ...PROVIDED });
  const pool = disk({ type: "RAW", profile: "fast" });
  const bare = disk({ type: "RAW", id: "d1" });
  const create = (more: Partial<Offer_Operation_CreateDisk>, setting?: Setting) =>
    run({ type: "CREATE_DISK", create_disk: { source: pool, target_type: "MOUNT", ...more } }, setting);
  const destroy = (source: Resource) => run({ type: "DESTROY_DISK", destroy_disk: { source } });
  testRules([
    ["creating from a pool", create({})],
    ["creating from a bare disk", create({ source: bare, target_type: "BLOCK", target_profile: "fast" })],
    ["creating on an old agent", create({}, without("RESOURCE_PROVIDER")), "RESOURCE_PROVIDER capability"],
    ["creating from the agent's disk", create({ source: scalar("disk", 1) }), "with a 'provider_id'"],
    ["creating from a MOUNT disk", create({ source: disk({ type: "MOUNT" }) }), "must be a RAW disk"],
    ["creating a PATH disk", create({ target_type: "PATH" }), "must be MOUNT or BLOCK, not PATH"],
    [
      "creating with two profiles",
      create({ target_profile: "slow" }),
      "Leave out 'create_disk.target_profile'",
    ],
    ["creating with no profile", create({ source: bare }), "'create_disk.target_profile' must be set"],
    ["destroying a disk", destroy(bare)],
    ["destroying the agent's disk", destroy({ ...bare, provider_id: undefined }), "with a 'provider_id'"],
    [
      "destroying a PATH disk",
      destroy(disk({ type: "PATH", id: "d1" })),
      "must be a MOUNT, BLOCK or RAW disk",
    ],
    ["destroying a pool", destroy(pool), "with a 'disk.source.id'"],
    [
      "destroying a disk with a volume",
      destroy(volume("v", { source: { type: "MOUNT", id: "d1" } }, PROVIDED)),
      "DESTROY that first",
    ],
  ]);
});
