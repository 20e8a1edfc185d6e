import { reservedFor, scalar } from "../../resources/testing/builders.js";
import type { Offer_Operation, Operation, Resource } from "../../wire/generated/mesos.js";
import type { PuppetAgent } from "./agent.js";

/** A framework with these may make the operations below. */
export const OPERATOR_OF_DB = { role: "db", principal: "ops" };

const PROVIDER_ID = { value: "provider" };

const providedDisk = (type: "RAW" | "MOUNT"): Resource => ({
  ...scalar("disk", 100),
  provider_id: PROVIDER_ID,
  disk: { source: { type, profile: "fast", id: type === "MOUNT" ? "volume" : undefined } },
});

export const RAW_DISK = providedDisk("RAW");
export const MOUNT_DISK = providedDisk("MOUNT");
export const RESERVED_CPU = reservedFor("db", scalar("cpus", 1));

export const RESERVE: Offer_Operation = { type: "RESERVE", reserve: { resources: [RESERVED_CPU] } };
export const UNRESERVE: Offer_Operation = { type: "UNRESERVE", unreserve: { resources: [RESERVED_CPU] } };
export const CREATE_DISK: Offer_Operation = {
  type: "CREATE_DISK",
  create_disk: { source: RAW_DISK, target_type: "MOUNT" },
};

/** Asks for feedback, under the id "op". */
export const withId = (operation: Offer_Operation): Offer_Operation => ({
  ...operation,
  id: { value: "op" },
});

/** The agent says that it has a provider with one raw disk and these operations, and no operation of its own. */
export function reportProvider(agent: PuppetAgent, operations: Operation[] = []): void {
  const provider = {
    info: { id: PROVIDER_ID, type: "storage", name: "local" },
    total_resources: [RAW_DISK],
    operations: { operations },
    resource_version_uuid: { value: agent.resourceVersion },
  };
  const body = {
    slave_id: { value: agent.id },
    operations: {},
    resource_providers: { providers: [provider] },
  };
  agent.say({ name: "updateAgent", body });
}
