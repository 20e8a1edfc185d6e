import type { Resource, Value_Ranges, Value_Set } from "../wire/generated/mesos.js";
import { reservationsOf } from "./format.js";

export const formatRanges = (ranges: Value_Ranges | undefined): string =>
  `[${(ranges?.range ?? []).map(({ begin, end }) => `${begin}-${end}`).join(", ")}]`;

export const formatSet = (set: Value_Set | undefined): string => `{${(set?.item ?? []).join(", ")}}`;

/** For people to read: "cpus:1", "disk(db by ops)[volume data, shared]:64". */
export function formatResource(resource: Resource): string {
  const { name, scalar, ranges, set, disk, provider_id } = resource;
  const reservations = reservationsOf(resource).map(({ type, role, principal }) => {
    if (type === "STATIC") return role;
    return principal ? `${role} by ${principal}` : `${role} dynamically`;
  });
  const source = disk?.source;
  const details = [
    source && [source.type, source.path?.root ?? source.mount?.root ?? source.id].join(" ").trim(),
    disk?.persistence && `volume ${disk.persistence.id}`,
    provider_id && `provider ${provider_id.value}`,
    resource.shared && "shared",
    resource.revocable && "revocable",
  ].filter((detail) => detail !== undefined);

  const reserved = reservations.length > 0 ? `(${reservations.join(", ")})` : "";
  const detailed = details.length > 0 ? `[${details.join(", ")}]` : "";
  const value = scalar?.value ?? (ranges ? formatRanges(ranges) : formatSet(set));
  return `${name}${reserved}${detailed}:${value}`;
}
