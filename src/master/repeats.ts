import { ReregisterSlaveMessage } from "../wire/generated/internal.js";
import { afterWaiting } from "../wire/large-inputs.js";
import type { Connection, Message } from "../wire/server.js";

/**
 * An agent sends its inventory again until it is answered. After an election, working through every repeat would
 * delay the answers, and so bring more repeats. Mesos too ignores a re-registration while one is in progress.
 */
export class Repeats {
  private readonly unanswered = new Map<Connection, Message>();

  /** @param whenAnswered Settles once the answers to all that has come so far have left. */
  constructor(private readonly whenAnswered: () => Promise<unknown>) {}

  isRepeat(message: Message): boolean {
    const { name, from, body, connection } = message;
    if (name !== ReregisterSlaveMessage.name) return false;
    const earlier = this.unanswered.get(connection);
    if (earlier?.from === from && Buffer.compare(earlier.body, body) === 0) return true;
    this.unanswered.set(connection, message);
    const forget = () => afterWaiting(connection, () => this.unanswered.delete(connection));
    this.whenAnswered().then(forget, forget);
    return false;
  }
}
