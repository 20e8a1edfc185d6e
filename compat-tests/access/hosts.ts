/** Machines made of network namespaces. They reach each other through a router, and nothing else. */
import { spawnSync } from "node:child_process";
import { Program, succeed } from "../../src/cli/testing/program.js";
import { type Flags, formatFlags, HOLDFAST } from "../support/daemon.js";
import type { Request } from "../support/http.js";

/** In a user namespace of its own, any user may make networks. */
const AS_ROOT = ["--user", "--map-root-user"];

/** Debian keeps `ip` off an ordinary user's path. */
const PATH = 'PATH="$PATH:/usr/sbin:/sbin"';

/** Keeps its namespaces alive until its input closes, as that does if the test dies. */
const HOLDER = ["sh", "-c", "echo ready; exec cat"];

const PROBE = `${PATH}; command -v nsenter && command -v curl && ip link add name near type veth peer name far`;

/** In CI the tests run, and fail. */
export const lacksNamespaces =
  !process.env.CI && spawnSync("unshare", [...AS_ROOT, "--net", "sh", "-c", PROBE]).status !== 0;
if (lacksNamespaces)
  console.warn(
    "Skipping the network tests: install iproute2, util-linux and curl, and allow user namespaces.",
  );

class Namespace {
  protected constructor(readonly pid: number) {}

  protected static async hold(unshare: readonly string[]): Promise<number> {
    const holder = new Program([...unshare, "--net", ...HOLDER]);
    await holder.says(/ready/);
    return Number(holder.child.pid);
  }

  inside(...command: string[]): string[] {
    return ["nsenter", `--target=${this.pid}`, "--user", "--net", "--preserve-credentials", ...command];
  }

  async shell(script: string): Promise<void> {
    await succeed(this.inside("sh", "-ec", `${PATH}; ${script}`));
  }
}

export class Router extends Namespace {
  #hostCount = 0;

  /** It and its hosts end with the test. */
  static async start(): Promise<Router> {
    const router = new Router(await Namespace.hold(["unshare", ...AS_ROOT]));
    await router.shell("echo 1 > /proc/sys/net/ipv4/ip_forward");
    return router;
  }

  /** Each host is on a network of its own. */
  async addHost(): Promise<Host> {
    const number = ++this.#hostCount;
    const host = new Host(await Namespace.hold(this.inside("unshare")), `10.${number}.0`);
    const [link, gateway] = [`link${number}`, `10.${number}.0.1`];
    await this.shell(`ip link add name ${link} type veth peer name eth0 netns ${host.pid}
      ip address add ${gateway}/24 dev ${link}; ip link set dev ${link} up`);
    await host.shell(`ip link set dev lo up; ip address add ${host.ip}/24 dev eth0; ip link set dev eth0 up
      ip route add default via ${gateway}`);
    // The kernel marks a link as running up to a second later, and until then Node does not list its address.
    await host.shell("until ip link show dev eth0 | grep -q 'state UP'; do sleep 0.02; done");
    return host;
  }
}

export class Host extends Namespace {
  readonly ip: string;
  readonly network: string;

  constructor(pid: number, prefix: string) {
    super(pid);
    this.ip = `${prefix}.2`;
    this.network = `${prefix}.0/24`;
  }

  holdfast(command: string, flags: Flags, rest: string[] = [], env?: Record<string, string>): Program {
    return new Program(this.inside(...HOLDFAST, command, ...formatFlags(flags), ...rest), { env });
  }

  /** Sends one request to `ip:port`, with curl. */
  async send(
    address: string,
    { path, headers = {}, body }: Request,
  ): Promise<{ status: number; text: string }> {
    const curl = new Program(
      this.inside(
        ..."curl -q --silent --show-error --noproxy * --write-out %{http_code}".split(" "),
        ...Object.entries(headers).map(([name, value]) => `-H${name}: ${value}`),
        ...(body === undefined ? [] : ["--data-binary", "@-"]),
        `http://${address}${path}`,
      ),
    );
    curl.child.stdin.end(body);
    const { status, stdout, stderr } = await curl.result;
    if (status !== 0) throw new Error(`${path} got no answer from ${address}: ${stderr}`);
    return { status: Number(stdout.slice(-3)), text: stdout.slice(0, -3) };
  }
}
