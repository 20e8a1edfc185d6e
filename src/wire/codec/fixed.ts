/** By value, its bytes as each field number that it has been written as. */
const encodings = new WeakMap<object, Map<number, Uint8Array>>();

/** Promises that nothing in a message or a list will ever change, so that protobuf encodes it only once. */
export function fixed<Value extends object>(value: Value): Value {
  if (!encodings.has(value)) encodings.set(value, new Map());
  return value;
}

/** Undefined for a value that is not fixed. */
export function encodingsOf(value: unknown): Map<number, Uint8Array> | undefined {
  return encodings.get(value as object);
}
