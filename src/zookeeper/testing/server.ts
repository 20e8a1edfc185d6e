import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Daemon, type Flags } from "../../../compat-tests/support/daemon.js";
import { LOOPBACK, type ReservedPort, reservePort } from "../../../compat-tests/support/ports.js";

const JAR = process.env.ZOOKEEPER_JAR ?? "/usr/share/java/zookeeper.jar";
/** TLS needs this one, and Debian's jar does not name it. */
const CLASS_PATH = `${JAR}:/usr/share/java/netty-codec.jar`;

/** Whether to skip the suites that need ZooKeeper. In CI they run, and fail. */
export function lacksZooKeeper(): boolean {
  if (existsSync(JAR) || process.env.CI) return false;
  console.warn("Skipped: install ZooKeeper (apt-get install zookeeper), or set ZOOKEEPER_JAR to its jar.");
  return true;
}

/** A real ZooKeeper on loopback. It takes session timeouts from two ticks to 60 s. */
export class ZooKeeperServer extends Daemon {
  static async launch(tickMs = 100, settings: Flags = {}): Promise<ZooKeeperServer> {
    const reserved = await reservePort();
    const server = await ZooKeeperServer.prepare(LOOPBACK, reserved.port, { tickTime: tickMs, ...settings }, [
      reserved,
    ]);
    await server.start().catch(async (error: unknown) => {
      await server.close();
      throw error;
    });
    return server;
  }

  /**
   * Three servers that share a port, on 127.0.0.1 to 127.0.0.3. The fourth, on 127.0.0.4, is of an ensemble whose
   * other servers never start, so it has no quorum. The caller starts and closes them.
   */
  static async prepareEnsemble(): Promise<ZooKeeperServer[]> {
    const ports = await Promise.all([reservePort(), reservePort(), reservePort()]);
    const [{ port }, quorum, election] = ports;
    return Promise.all(
      [1, 2, 3, 4].map((id) => {
        const peers = (id < 4 ? [1, 2, 3] : [4, 5, 6]).map((peer) => [
          `server.${peer}`,
          `127.0.0.${peer}:${quorum.port}:${election.port}`,
        ]);
        // Limits of a minute, so that a busy machine does not break up the ensemble.
        const settings = { tickTime: 200, initLimit: 300, syncLimit: 300, ...Object.fromEntries(peers) };
        return ZooKeeperServer.prepare(`127.0.0.${id}`, port, settings, id === 1 ? ports : [], id);
      }),
    );
  }

  private static async prepare(
    host: string,
    port: number,
    given: Flags,
    reserved: readonly ReservedPort[],
    id = 1,
  ): Promise<ZooKeeperServer> {
    const dir = await mkdtemp(join(tmpdir(), "holdfast-zookeeper-"));
    const settings = {
      dataDir: dir,
      clientPort: port,
      clientPortAddress: host,
      maxSessionTimeout: 60_000,
      maxClientCnxns: 0,
      preAllocSize: 1024,
      "admin.enableServer": false,
      ...given,
    };
    const config = join(dir, "zoo.cfg");
    await writeFile(
      config,
      Object.entries(settings).map(([name, value]) => `${name}=${value}\n`),
    );
    await writeFile(join(dir, "myid"), String(id));
    return new ZooKeeperServer(host, port, config, id < 4 ? "Mode:" : "not currently serving", async () => {
      for (const { release } of reserved) release();
      await rm(dir, { recursive: true, force: true });
    });
  }

  private constructor(
    readonly host: string,
    readonly port: number,
    config: string,
    readyStatus: string,
    private readonly cleanUp: () => Promise<void>,
  ) {
    // The quick compiler and the simple collector halve the time that it takes to start.
    const java = [
      "java",
      "-XX:TieredStopAtLevel=1",
      "-XX:+UseSerialGC",
      "-Xms16m",
      "-Xmx1g",
      "-cp",
      CLASS_PATH,
    ];
    super("zookeeper", [...java, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config], async () =>
      (await this.status()).includes(readyStatus),
    );
  }

  url(path: string, credentials?: string): string {
    return `zk://${credentials ? `${credentials}@` : ""}${this.host}:${this.port}${path}`;
  }

  /** Has a line such as `Mode: follower`. */
  status(): Promise<string> {
    // A server that is still starting can accept a connection and never answer it.
    const socket = connect(this.port, this.host).setTimeout(2000, () => socket.destroy());
    socket.write("srvr");
    return text(socket).catch(() => "");
  }

  async close(): Promise<void> {
    await this.kill();
    await this.cleanUp();
  }
}
