/** The descriptions of messages that the generated modules hold and the codecs read. */

/** A 64-bit integer. The codecs give a bigint only where a number would not be exact. */
export type Int64 = number | bigint;

export type ScalarKind = "bool" | "bytes" | "double" | "int32" | "int64" | "string" | "uint32" | "uint64";

export interface EnumType<Name extends string = string> {
  readonly kind: "enum";
  readonly name: string;
  readonly numbers: ReadonlyMap<string, number>;
  readonly names: ReadonlyMap<number, Name>;
}

export interface MessageType<T = unknown> {
  readonly kind: "message";
  /** The full protobuf name, such as `mesos.v1.TaskInfo`. */
  readonly name: string;
  /** In field number order. */
  readonly fields: readonly Field[];
  /** Whether one of its fields is of this same type. */
  readonly holdsItself: boolean;
  /** Never set: it only ties the description to the type of its values. */
  readonly valueType?: T;
}

export type FieldType = ScalarKind | EnumType | MessageType;

export interface Field {
  readonly name: string;
  readonly number: number;
  /** The keys of a map are strings, and `type` describes its values. */
  readonly label: "optional" | "required" | "repeated" | "map";
  readonly type: FieldType;
  readonly default?: boolean | number | string;
  readonly deprecated?: boolean;
  /** At most one of the fields that share this name is set. */
  readonly oneof?: string;
}

/** The key under which a decoded message keeps the bytes of fields that the schema lacks. */
export const UNKNOWN_FIELDS: unique symbol = Symbol("unknown fields");

/** Unknown fields that came one after another. */
export interface UnknownRun {
  /** The number of the known field before them, or 0. They go back there, so a message leaves as it came. */
  readonly after: number;
  /** One character for each byte: a string is compact, and cheap to extend. */
  bytes: string;
}

/** A message as the codecs see it. */
export interface AnyMessage {
  [field: string]: unknown;
  [UNKNOWN_FIELDS]?: UnknownRun[];
}

/** The fields are listed on first use, so that types can refer to each other and start-up stays quick. */
export function messageType<T>(
  name: string,
  listFields: () => readonly Field[],
  holdsItself = false,
): MessageType<T> {
  let fields: readonly Field[] | undefined;
  return {
    kind: "message",
    name,
    holdsItself,
    get fields() {
      fields ??= listFields();
      return fields;
    },
  };
}

export function enumType<Name extends string>(name: string, values: Record<Name, number>): EnumType<Name> {
  const entries = Object.entries(values) as [Name, number][];
  return {
    kind: "enum",
    name,
    numbers: new Map(entries),
    names: new Map(entries.map(([valueName, number]) => [number, valueName])),
  };
}
