/** Turns a script's short form of a message into Mesos's JSON. README.md lists the short forms. */
import protobuf from "protobufjs";
import { lookUp } from "../replay/protobuf.js";
import { isList, isObject, type Json, type JsonObject } from "../replay/recording.js";
import type { Names } from "./names.js";
import { parseResource, parseResources } from "./resource-text.js";

const RESOURCE = ".mesos.v1.Resource";

export function expand(typeName: string, short: Json, names: Names): JsonObject {
  return expandMessage(lookUp(typeName), short, names);
}

function expandMessage(type: protobuf.Type, short: Json, names: Names): JsonObject {
  const { like, ...fields } = isObject(short) ? short : longFormOf(type, short, names);
  const message: Record<string, Json> = like === undefined ? {} : { ...parseResource(String(like)) };
  if (type.fullName === ".mesos.v1.Offer.Operation" && !("type" in fields))
    message.type =
      Object.keys(fields)
        .find((key) => key !== "id")
        ?.toUpperCase() ?? "UNKNOWN";
  for (const [key, value] of Object.entries(fields)) {
    const field = type.fields[key] ?? type.fields[key.replace("agent", "slave")];
    if (!field) throw new Error(`${type.fullName} has no field ${key}`);
    if (value === null) delete message[field.name];
    else message[field.name] = expandField(field.resolve() as protobuf.Field, value, names);
  }
  return message;
}

function expandField(field: protobuf.Field, short: Json, names: Names): Json {
  const { resolvedType: type } = field;
  const one = (value: Json): Json => {
    if (type instanceof protobuf.Type) return expandMessage(type, value, names);
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (field.type !== "bytes") return field.type === "string" ? String(value) : value;
    const text = String(value);
    return text.endsWith("=") ? text : Buffer.from(text).toString("base64");
  };
  if (field.map)
    return Object.fromEntries(Object.entries<Json>(Object(short)).map(([key, value]) => [key, one(value)]));
  if (!field.repeated) return one(short);
  return (isList(short) ? short : [short]).flatMap((item) =>
    type?.fullName === RESOURCE && typeof item === "string" ? parseResources(item) : [one(item)],
  );
}

function longFormOf(type: protobuf.Type, short: Json, names: Names): JsonObject {
  const text = String(short);
  if (type.fullName === RESOURCE) return { like: text };
  if (type.name === "Labels") {
    const pairs = text.split(";").map((pair) => pair.split("="));
    return { labels: pairs.map(([key = "", value = null]) => ({ key, value })) };
  }
  if (type.name === "MachineID") return { hostname: text, ip: "127.0.0.1" };
  if (type.fields.nanoseconds) return { nanoseconds: Number(short) * 1e9 };
  const field = ["value", "type", "refuse_seconds", "seconds"].find((name) => type.fields[name]);
  if (!field) throw new Error(`${type.fullName} has no short form, such as "${text}"`);
  return { [field]: /^(Agent|Framework)ID$/.test(type.name) ? names.idOf(text) : short };
}
