import { parseUuid } from "../../wire/uuid.js";
import type { AgentId, FrameworkId, OfferId } from "../ids.js";

/** New ids. All derive from the master's own id, a random UUID that no other start of a master has had. */
export class IdSource {
  private frameworks = 0;
  private agents = 0;
  private offers = 0;
  private uuids = 0;
  private sequence = 0;
  private readonly seed: Uint8Array;

  constructor(private readonly masterId: string) {
    this.seed = parseUuid(masterId);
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

  /** A number above every one returned, or passed to `skipPast`, before. */
  next(): number {
    return ++this.sequence;
  }

  skipPast(sequence: number): void {
    this.sequence = Math.max(this.sequence, sequence);
  }
}
