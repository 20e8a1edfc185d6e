import { execFile } from "node:child_process";
import { lookup, lookupService } from "node:dns/promises";
import { hostname as machineName } from "node:os";
import { promisify } from "node:util";
import { describeError, FatalError, fatal } from "../system/errors.js";
import { flag, optional, type ValuesOf } from "./table.js";
import { boolean, integer, ipAddress, path, port, refine, text } from "./values.js";

const ANY_ADDRESS = "0.0.0.0";

/** A discovery command asks a local service one question. Longer than this, it is stuck. */
const DISCOVERY_TIMEOUT_MS = 60_000;

/** The address flags that the master and the agent share. */
export function addressSettings(defaultPort: number) {
  return {
    ip: optional("ip", ipAddress, "The address to listen on. Without it, every address.", {
      variables: ["LIBPROCESS_IP"],
    }),
    ipDiscoveryCommand: optional(
      "ip_discovery_command",
      path,
      "A shell command that prints the value for --ip.",
    ),
    // Mesos overwrites LIBPROCESS_PORT with this flag's default, so that variable is not read.
    port: flag("port", port, String(defaultPort), "The port to listen on; 0 takes any free one."),
    advertiseIp: optional("advertise_ip", ipAddress, "The address that peers should use, as behind NAT.", {
      variables: ["LIBPROCESS_ADVERTISE_IP"],
    }),
    advertisePort: optional("advertise_port", integer(1, 65_535), "The port that peers should use.", {
      variables: ["LIBPROCESS_ADVERTISE_PORT"],
    }),
    hostname: optional(
      "hostname",
      refine(text, (name) => /^\S+$/.test(name), "expected a host name"),
      "The host name to show to others.",
      { mayBeEmpty: true },
    ),
    hostnameLookup: flag(
      "hostname_lookup",
      boolean,
      "true",
      "Without --hostname, look the name up from the address. Otherwise the address is the name.",
    ),
  };
}

export type AddressConfig = ValuesOf<ReturnType<typeof addressSettings>>;

export interface Address {
  /** What to listen on. */
  readonly bindIp: string;
  /** What to tell peers. The port to tell them is `advertisePort`, or else the one that was bound. */
  readonly advertisedIp: string;
  readonly hostname: string;
}

/** The name service, which tests replace. */
export interface Resolver {
  ownIp(): Promise<string>;
  nameOf(ip: string): Promise<string>;
}

const SYSTEM_RESOLVER: Resolver = {
  ownIp: async () => (await lookup(machineName(), { family: 4 })).address,
  nameOf: async (ip) => (await lookupService(ip, 0)).hostname,
};

export async function resolveAddress(
  config: Partial<AddressConfig>,
  resolver = SYSTEM_RESOLVER,
): Promise<Address> {
  const bindIp = await chooseBindIp(config);
  let advertisedIp = config.advertiseIp ?? bindIp;
  if (advertisedIp === ANY_ADDRESS) {
    advertisedIp = await resolver.ownIp().catch((error: unknown) => {
      const cause = describeError(error);
      throw new FatalError(
        `Cannot find the address of ${machineName()}: ${cause}. Set --ip or --advertise_ip.`,
      );
    });
  }
  if (config.hostname !== undefined || config.hostnameLookup === false) {
    return { bindIp, advertisedIp, hostname: config.hostname ?? advertisedIp };
  }
  // An address that has no name stands for itself.
  return { bindIp, advertisedIp, hostname: await resolver.nameOf(advertisedIp).catch(() => advertisedIp) };
}

async function chooseBindIp({ ip, ipDiscoveryCommand }: Partial<AddressConfig>): Promise<string> {
  if (ipDiscoveryCommand === undefined) return ip ?? ANY_ADDRESS;
  if (ip !== undefined) throw new FatalError("Give either --ip or --ip_discovery_command, not both.");
  try {
    const options = { timeout: DISCOVERY_TIMEOUT_MS };
    const { stdout } = await promisify(execFile)("/bin/sh", ["-c", ipDiscoveryCommand], options);
    return ipAddress.parse(stdout.trim());
  } catch (error) {
    throw fatal("--ip_discovery_command gave no address", error);
  }
}

/** The one line for a socket that could not be bound. */
export function listenError(ip: string, portNumber: number, cause: unknown): FatalError {
  const message = `Cannot listen on ${ip}:${portNumber}: ${describeError(cause)}. See --ip and --port.`;
  return new FatalError(message, { cause });
}
