import type { FieldType, MessageType } from "../../schema.js";

const RECURRING = new Set(
  ["Resource", "Attribute", "AgentInfo.Capability", "FrameworkInfo", "NetworkInfo"].map(
    (name) => `mesos.v1.${name}`,
  ),
);

/** A cluster has a few kinds of machine and of task, so values of these types come again and again, byte for byte. */
export function recurs(type: FieldType): type is MessageType {
  return typeof type === "object" && RECURRING.has(type.name);
}
