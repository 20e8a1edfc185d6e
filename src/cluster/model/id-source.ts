import { parseUuid } from "../../wire/uuid.js";
import type { AgentId, FrameworkId, OfferId } from "../ids.js";

/** New ids. All derive from the master's own id, a random UUID that no other start of a master has had. */
export class IdSource {
  private frameworks = 0;
  private agents = 0;
  private offers = 0;
  private uuids = 0;
  private sequence = 0;
  private lastLot: number;
  private readonly seed: Uint8Array;

  constructor(private readonly masterId: string) {
    this.seed = parseUuid(masterId);
    this.lastLot = Number.parseInt(masterId.slice(0, 8), 16);
  }

  framework(): FrameworkId {
    return `${this.masterId}-${String(this.frameworks++).padStart(4, "0")}` as FrameworkId;
  }

  agent(): AgentId {
    return `${this.masterId}-S${this.agents++}` as AgentId;
  }

  offer(): OfferId {
    return `${this.masterId}-O${this.offers++}` as OfferId;
  }

  /** A count is mixed into the last six bytes, which leaves the version and variant bits valid. */
  uuid(): Uint8Array {
    const bytes = Uint8Array.from(this.seed);
    let count = ++this.uuids;
    for (let index = bytes.length - 1; count > 0; index--, count = Math.floor(count / 256)) {
      bytes[index] = (bytes[index] ?? 0) ^ (count % 256);
    }
    return bytes;
  }

  /** From 0 up to 1, and as good as random: a 32-bit count, through MurmurHash3's finalizer. */
  readonly lot = (): number => {
    this.lastLot = (this.lastLot + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.lastLot ^ (this.lastLot >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };

  /** A number above every one returned, or passed to `skipPast`, before. */
  next(): number {
    return ++this.sequence;
  }

  skipPast(sequence: number): void {
    this.sequence = Math.max(this.sequence, sequence);
  }
}
