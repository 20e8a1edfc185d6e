/** Messages that fit the schema and little else, with ids that hit the things in a world. */
import fc from "fast-check";
import { scalar, sharedVolume, volume } from "../../resources/testing/builders.js";
import { decode, encode } from "../../wire/protobuf.js";
import type { AnyMessage, Field, MessageType } from "../../wire/schema.js";
import { arbitraryMessage, fuzzRuns } from "../../wire/testing/arbitraries.js";
import { MOUNT_DISK, RAW_DISK, RESERVED_CPU } from "./operations.js";

/** Making a message is slow and changing its ids is not, so a few of each type are made once. */
const SAMPLES_PER_TYPE = 12;
const samples = new Map<MessageType, unknown[]>();

const RESOURCES = [
  scalar("cpus", 1),
  scalar("mem", 64),
  RESERVED_CPU,
  RAW_DISK,
  MOUNT_DISK,
  volume("v", 8),
  sharedVolume("s", 8),
];

/** Choices that follow from a seed. */
export class Dice {
  constructor(private seed: number) {}

  chance(probability: number): boolean {
    return this.roll() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    const choice = choices[Math.floor(this.roll() * choices.length)];
    if (choice === undefined) throw new Error("There is nothing to pick from");
    return choice;
  }

  private roll(): number {
    this.seed = (this.seed + 0x9e3779b9) | 0;
    const mixed = Math.imul(this.seed ^ (this.seed >>> 16), 0x85ebca6b);
    return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32;
  }
}

/** Values that make sense, by the last part of their type's name or by their field's name. */
export type Pools = Readonly<Record<string, readonly unknown[]>>;

export function oddMessage<T>(type: MessageType<T>, pools: Pools, dice: Dice): T {
  const { seed, numRuns } = fuzzRuns(SAMPLES_PER_TYPE);
  const made = samples.get(type) ?? fc.sample(arbitraryMessage(type), { seed, numRuns });
  samples.set(type, made);
  const aimed = aim(type, dice.pick(made), { Resource: RESOURCES, ...pools }, dice);
  return decode(type, encode(type, aimed as T));
}

function aim(type: MessageType, message: unknown, pools: Pools, dice: Dice): AnyMessage {
  const aimOne = ({ name, type: inner }: Field, value: unknown) => {
    const pool = pools[typeof inner === "string" ? `${inner} ${name}` : inner.name.replace(/.*\./, "")];
    if (pool?.length && dice.chance(0.9)) return dice.pick(pool);
    return typeof inner !== "string" && inner.kind === "message" ? aim(inner, value, pools, dice) : value;
  };
  const aimed = { ...(message as AnyMessage) };
  for (const field of type.fields) {
    const value = aimed[field.name];
    if (value === undefined || field.label === "map") continue;
    aimed[field.name] = Array.isArray(value)
      ? value.map((each) => aimOne(field, each))
      : aimOne(field, value);
  }
  return aimed;
}
