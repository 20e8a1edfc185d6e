import { flag } from "../flags/table.js";
import { duration, HIDDEN, refine, type ValueType } from "../flags/values.js";
import { isZooKeeperAddress, parseZooKeeperAddress, type ZooKeeperAddress } from "./address.js";
import { readZooKeeperTls } from "./tls.js";

export function withoutPassword(text: string): string {
  return /^master@[^@]*$/.test(text) ? text : text.replace(/^(\w+:\/\/)?.*@/s, "$1");
}

export const zooKeeperAddress: ValueType<ZooKeeperAddress> = {
  placeholder: "zk://HOSTS/PATH",
  parse(text) {
    const address = parseZooKeeperAddress(text);
    // A bad file stops the start, and not only each connection.
    if (address.isSecure) readZooKeeperTls();
    return address;
  },
  redact: withoutPassword,
};

export const SESSION_TIMEOUT = flag(
  "zk_session_timeout",
  refine(duration, (ms) => ms >= 500 && ms <= 3_600_000, "expected a duration from 500ms to 1hrs"),
  "10secs",
  "How long ZooKeeper waits for a silent process before it ends that process's session.",
);

export const zooKeeperCredentials: ValueType<string> = {
  placeholder: "USER:PASSWORD",
  parse(value) {
    if (!value.includes(":") || isZooKeeperAddress(value)) throw new Error("expected only user:password");
    return value.trim();
  },
  redact: () => HIDDEN,
};
