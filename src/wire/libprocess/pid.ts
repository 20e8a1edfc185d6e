/** A pid names an actor in a process: `slave(1)@10.0.0.7:5051`. */
export interface Pid {
  readonly actor: string;
  readonly host: string;
  readonly port: number;
}

/**
 * An actor is printable ASCII without `#`, `/`, `?` or `@`, so it is safe in a request line and in a header.
 * A host is an IPv4 address or a name: libprocess has no IPv6 pids. Neither is longer than a DNS name.
 */
const PID = /^[!"$-.0->A-~]{1,255}@[\w.-]{1,255}:[1-9]\d{0,4}$/;

const MAX_PORT = 65_535;

export function isPid(text: string): boolean {
  return PID.test(text) && portOf(text) <= MAX_PORT;
}

export function parsePid(text: string): Pid | undefined {
  if (!isPid(text)) return undefined;
  const host = text.slice(text.indexOf("@") + 1, text.lastIndexOf(":"));
  return { actor: actorOf(text), host, port: portOf(text) };
}

export function actorOf(pid: string): string {
  return pid.slice(0, pid.indexOf("@"));
}

function portOf(pid: string): number {
  return Number(pid.slice(pid.lastIndexOf(":") + 1));
}

/** The "ip:port" that all the actors of one process share. */
export function addressOf(pid: Pid | string): string {
  return typeof pid === "string" ? pid.slice(pid.indexOf("@") + 1) : `${pid.host}:${pid.port}`;
}

/** How Mesos writes the pid of what has none. It is malformed, so no connection is ever tried. */
export const NO_PID = "@0.0.0.0:0";
