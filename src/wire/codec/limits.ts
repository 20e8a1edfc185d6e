import type { MessageType } from "../schema.js";

/** The depth at which Google's protobuf parsers stop. Real messages nest about a dozen deep. */
export const MAX_DEPTH = 100;

/**
 * Only what can nest without end is counted, from where that begins. If the messages around it counted too,
 * a value that was read from one message could be too deep to write into another, or into the registry.
 */
export function depthWithin(type: MessageType, givenDepth: number): number {
  return type.holdsItself ? givenDepth : 0;
}

/**
 * How many objects an input of this length may hold. An empty one takes two bytes to send and some sixty to
 * keep, so a large input made of them could exhaust the heap. Real ones average well over eight bytes.
 */
export function maxObjectsIn(inputLength: number): number {
  return 1_000_000 + Math.floor(inputLength / 8);
}

export const TOO_DEEP = `nests more than ${MAX_DEPTH} levels deep. Send a flatter value.`;
export const TOO_MANY_OBJECTS = "holds millions of nearly empty objects. Leave them out.";
