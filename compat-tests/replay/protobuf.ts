import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";
import { isObject, type Json } from "./recording.js";

// The replayer uses protobufjs, not Holdfast's codec, so that a fault in that codec cannot cancel itself out.

const PROTO_DIRECTORY = fileURLToPath(new URL("../../proto", import.meta.url));

let schema: protobuf.Root | undefined;

export function lookUp(typeName: string): protobuf.Type {
  if (!schema) {
    const files = readdirSync(PROTO_DIRECTORY, { recursive: true, encoding: "utf8" });
    schema = new protobuf.Root();
    schema.resolvePath = (_importer, path) => join(PROTO_DIRECTORY, path);
    schema.loadSync(
      files.filter((file) => file.endsWith(".proto")),
      { keepCase: true },
    );
  }
  return schema.lookupType(typeName);
}

export function encodeBody(typeName: string, body: Json | undefined): Uint8Array {
  const type = lookUp(typeName);
  return type.encode(type.fromObject(isObject(body) ? body : {})).finish();
}

/** In the form that recordings use: only the fields that are set, with enums by name and bytes in base64. */
export function decodeBody(typeName: string, bytes: Uint8Array): Json {
  const type = lookUp(typeName);
  return type.toObject(type.decode(bytes), { longs: Number, enums: String, bytes: String });
}
