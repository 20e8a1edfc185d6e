import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Daemon } from "../../../compat-tests/support/daemon.js";
import { LOOPBACK, reservePort } from "../../../compat-tests/support/ports.js";

const JAR = process.env.ZOOKEEPER_JAR ?? "/usr/share/java/zookeeper.jar";

/** Whether to skip the suites that need ZooKeeper. In CI they run, and fail. */
export function lacksZooKeeper(): boolean {
  if (existsSync(JAR) || process.env.CI) return false;
  console.warn("Skipped: install ZooKeeper (apt-get install zookeeper), or set ZOOKEEPER_JAR to its jar.");
  return true;
}

/** A real ZooKeeper on loopback. It takes session timeouts from two ticks to 60 s. */
export class ZooKeeperServer extends Daemon {
  static async launch(tickMs = 100): Promise<ZooKeeperServer> {
    const dir = await mkdtemp(join(tmpdir(), "holdfast-zookeeper-"));
    const { port, release } = await reservePort();
    const settings = {
      dataDir: dir,
      clientPort: port,
      clientPortAddress: LOOPBACK,
      tickTime: tickMs,
      maxSessionTimeout: 60_000,
      maxClientCnxns: 0,
      preAllocSize: 1024,
      "admin.enableServer": false,
    };
    const config = join(dir, "zoo.cfg");
    await writeFile(
      config,
      Object.entries(settings).map(([name, value]) => `${name}=${value}\n`),
    );
    const server = new ZooKeeperServer(port, config, async () => {
      release();
      await rm(dir, { recursive: true, force: true });
    });
    await server.start();
    return server;
  }

  private constructor(
    readonly port: number,
    config: string,
    private readonly cleanUp: () => Promise<void>,
  ) {
    // The quick compiler and the simple collector halve the time that it takes to start.
    const java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-cp", JAR];
    super("zookeeper", [...java, "org.apache.zookeeper.server.ZooKeeperServerMain", config], () =>
      isServing(port),
    );
  }

  url(path: string, credentials?: string): string {
    return `zk://${credentials ? `${credentials}@` : ""}${LOOPBACK}:${this.port}${path}`;
  }

  async close(): Promise<void> {
    await this.kill();
    await this.cleanUp();
  }
}

async function isServing(port: number): Promise<boolean> {
  // A server that is still starting can accept a connection and never answer it.
  const socket = connect(port, LOOPBACK).setTimeout(2000, () => socket.destroy());
  socket.write("srvr");
  return (await text(socket).catch(() => "")).includes("Mode:");
}
