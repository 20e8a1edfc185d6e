import type { Json, JsonObject } from "./recording.js";

/** The master may send these more often than recorded. */
const REPEATABLE_MESSAGES: ReadonlySet<string> = new Set([
  "mesos.internal.ShutdownFrameworkMessage",
  "mesos.internal.UpdateFrameworkMessage",
]);

export function isRepeatable(messageName: string): boolean {
  return REPEATABLE_MESSAGES.has(messageName);
}

/** The names of channels. The outputs of one channel arrive in order; those of two may pass each other. */
export const channels = {
  response: (id: number) => `response ${id}`,
  stream: (id: number) => `stream ${id}`,
  link: (peer: string, messageName: string) =>
    isRepeatable(messageName) ? `${messageName} to ${peer}` : `link to ${peer}`,
};

/** The master's outputs that no recorded line has accounted for yet. */
export class Outputs {
  #waiting: { channel: string; output: JsonObject; isRepeat: boolean }[] = [];

  constructor(private readonly onArrival: (channel: string, output: JsonObject) => void) {}

  add(channel: string, output: JsonObject, { isRepeat } = { isRepeat: false }): void {
    this.onArrival(channel, output);
    this.#waiting.push({ channel, output, isRepeat });
  }

  take(channel: string): JsonObject | undefined {
    const index = this.#waiting.findIndex((waiting) => waiting.channel === channel);
    return index < 0 ? undefined : this.#waiting.splice(index, 1)[0]?.output;
  }

  /** Drops the repeats so far, so that none can stand in for a message that is due later. */
  dropRepeats(): void {
    this.#waiting = this.#waiting.filter(({ isRepeat }) => !isRepeat);
  }

  /** One line for each output that is waiting. */
  describe(): string[] {
    return this.#waiting.map(({ channel, output }) => `  ${channel}: ${JSON.stringify(output)}`);
  }
}

/** A body that cannot be decoded becomes a value that matches nothing and shows why. */
export function decodeOrExplain(decode: () => Json, bytes: Buffer): Json {
  try {
    return decode();
  } catch (error) {
    return `undecodable (${error}): ${bytes.toString("latin1")}`;
  }
}
