/** Resources as scripts write them. README.md has the notation. */
import { isList, isObject, type Json, type JsonObject } from "../replay/recording.js";

const RESOURCE =
  /^(?<name>[\w.-]*)(?:\((?<stack>.*)\))?(?:\[(?<volume>.*)\])?(?:<(?<marks>.*)>)?:(?<value>.*?)(?:@(?<role>.*))?$/;

export function parseResources(text: string): JsonObject[] {
  return text === "" ? [] : text.split(";").map(parseResource);
}

export function parseResource(text: string): JsonObject {
  const { name = "", stack, volume, marks = "", value = "", role } = RESOURCE.exec(text)?.groups ?? {};
  if (value === "") throw new Error(`"${text}" is no resource`);
  const marked = new Map(marks.split(",").map((mark) => mark.split("=") as [string, string | undefined]));
  const sourceType = ["PATH", "MOUNT", "BLOCK", "RAW"].find((type) => marked.has(type));
  const [id, principal] = volume?.split("!") ?? [];
  const disk = defined({
    persistence: volume === undefined ? undefined : defined({ id, principal }),
    volume: volume === undefined ? undefined : { container_path: "data", mode: "RW" },
    source:
      sourceType && defined({ type: sourceType, id: marked.get(sourceType), profile: marked.get("profile") }),
  });
  const provider = marked.get("provider");
  return defined({
    name,
    ...parseValue(value),
    reservations: stack?.split(",").map(parseReservation),
    disk: Object.keys(disk).length > 0 ? disk : undefined,
    shared: marked.has("shared") ? {} : undefined,
    revocable: marked.has("revocable") ? {} : undefined,
    provider_id: provider && { value: provider },
    allocation_info: role && { role },
  });
}

function parseValue(text: string): JsonObject {
  const items = text.slice(1, -1).split(",").filter(Boolean);
  if (text.startsWith("{")) return { type: "SET", set: { item: items } };
  if (!text.startsWith("[")) return { type: "SCALAR", scalar: { value: Number(text) } };
  const range = items
    .map((item) => item.split("-").map(Number))
    .map(([begin = 0, end = 0]) => ({ begin, end }));
  return { type: "RANGES", ranges: { range } };
}

function parseReservation(text: string): JsonObject {
  const [role = "", principal, label] = text.split("!");
  const labels = label && { labels: [{ key: label }] };
  return defined({
    type: principal === undefined ? "STATIC" : "DYNAMIC",
    role,
    principal: principal || undefined,
    labels,
  });
}

export function defined(object: Record<string, Json | undefined>): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as JsonObject;
}

export function isResource(value: Json): value is JsonObject {
  return (
    isObject(value) &&
    "name" in value &&
    "type" in value &&
    ["scalar", "ranges", "set"].some((key) => key in value)
  );
}

/** What is at a path, if there is anything. */
export function at(value: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce<Json | undefined>((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}

export function listAt(value: Json | undefined, ...path: string[]): readonly Json[] {
  const list = at(value, ...path);
  return isList(list) ? list : [];
}

/** The same for either of Mesos's formats of a reservation. */
export function resourceText(resource: JsonObject): string {
  const field = (...path: string[]) => at(resource, ...path);
  const { role = "*", reservation } = resource;
  const older =
    role === "*" ? [] : [{ ...Object(reservation), role, type: reservation ? "DYNAMIC" : "STATIC" }];
  const stack = field("reservations") ? listAt(resource, "reservations") : older;
  const joined = (separator: string, ...parts: (Json | undefined)[]) =>
    parts.filter((part) => part !== undefined).join(separator);
  const marks = joined(
    ",",
    field("disk", "source") && joined("=", field("disk", "source", "type"), field("disk", "source", "id")),
    field("disk", "source", "profile") && `profile=${field("disk", "source", "profile")}`,
    field("provider_id") && `provider=${field("provider_id", "value")}`,
    ...["shared", "revocable"].filter((mark) => field(mark)),
  );
  const volume = field("disk", "persistence");
  return [
    resource.name,
    stack.length > 0 ? `(${stack.map(reservationText)})` : "",
    volume ? `[${joined("!", at(volume, "id"), at(volume, "principal"))}]` : "",
    marks && `<${marks}>`,
    `:${valueText(resource)}`,
    field("allocation_info", "role") ? `@${field("allocation_info", "role")}` : "",
  ].join("");
}

function reservationText(reservation: Json): string {
  const [role, principal = ""] = [at(reservation, "role"), at(reservation, "principal")];
  const labels = listAt(reservation, "labels", "labels").map((label) => `!${at(label, "key")}`);
  return at(reservation, "type") === "STATIC" ? String(role) : `${role}!${principal}${labels.join("")}`;
}

function valueText(resource: JsonObject): string {
  if (resource.type === "SCALAR")
    return String(Math.round(Number(at(resource, "scalar", "value")) * 1000) / 1000);
  if (resource.type === "SET") return `{${listAt(resource, "set", "item").toSorted()}}`;
  return `[${listAt(resource, "ranges", "range").map((range) => `${at(range, "begin")}-${at(range, "end")}`)}]`;
}
