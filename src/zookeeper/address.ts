export interface ZooKeeperServer {
  readonly host: string;
  readonly port: number;
}

export interface ZooKeeperAddress {
  readonly servers: readonly ZooKeeperServer[];
  /** Whether it was given as `zks://`, and so is reached over TLS. */
  readonly isSecure?: boolean;
  /** The node under which masters hold their election. */
  readonly path: string;
  /** `user:password`, for digest authentication. */
  readonly credentials: string | undefined;
  /** While the password is being changed, the one that the nodes had until now. A session then has both. */
  readonly previousCredentials?: string;
}

const DEFAULT_PORT = 2181;
const FORM = "zk://[user:password@]host:port,host:port/path";

export function isZooKeeperAddress(text: string): boolean {
  return /^zks?:\/\//.test(text);
}

/** Its errors never repeat the text, which may hold a password. */
export function parseZooKeeperAddress(text: string): ZooKeeperAddress {
  // A password may hold a slash or an at sign, so the servers begin after the last at sign.
  const [, credentials, hosts, rawPath] = /^zks?:\/\/(?:(.*)@)?([^/@]+)(\/[^@]*)?$/.exec(text.trim()) ?? [];
  if (hosts === undefined) throw new Error(`expected ${FORM}`);
  if (credentials !== undefined && !credentials.includes(":")) {
    throw new Error("expected user:password before the @");
  }
  const segments = (rawPath ?? "").split("/").filter((segment) => segment !== "");
  if (segments.length === 0) throw new Error("expected a path after the servers, such as /mesos");
  if (segments.some((segment) => /^\.\.?$|[\s\p{Cc}]/u.test(segment))) {
    throw new Error("expected a path without spaces, . or ..");
  }
  const servers = hosts.split(",").map(parseServer);
  return {
    servers,
    path: `/${segments.join("/")}`,
    credentials,
    ...(text.trim().startsWith("zks") && { isSecure: true }),
  };
}

function parseServer(text: string): ZooKeeperServer {
  const [, name, literal, digits] = /^(?:([\w.-]+)|\[([\da-f:]+)\])(?::(\d+))?$/i.exec(text.trim()) ?? [];
  const host = name ?? literal;
  const port = Number(digits ?? DEFAULT_PORT);
  if (host === undefined || port < 1 || port > 65_535)
    throw new Error(`expected each server as host:port, in ${FORM}`);
  return { host, port };
}

/** For logs and messages, so without the credentials. */
export function formatZooKeeperAddress({ servers, path, isSecure }: ZooKeeperAddress): string {
  const hosts = servers.map(({ host, port }) => `${host.includes(":") ? `[${host}]` : host}:${port}`);
  return `${isSecure ? "zks" : "zk"}://${hosts.join(",")}${path}`;
}
