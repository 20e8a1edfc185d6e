import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Below every system's ephemeral ports, so no outgoing connection takes a port while its owner restarts. */
const FIRST_PORT = 10_000;
const LAST_PORT = 29_999;
const MAX_ATTEMPTS = 200;

export interface ReservedPort {
  readonly port: number;
  release(): void;
}

/**
 * Finds a free TCP port and keeps other tests off it, even while nothing listens there. The lock is the UDP
 * port of the same number: it works across processes, and the system frees it if the test dies.
 */
export async function reservePort(): Promise<ReservedPort> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT + 1);
    const lock = createSocket("udp4").unref();
    try {
      await once(lock.bind(port, LOOPBACK), "listening");
      const probe = createServer();
      await once(probe.listen(port, LOOPBACK), "listening");
      await once(probe.close(), "close");
      return { port, release: () => lock.close() };
    } catch (error) {
      lock.close();
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
  throw new Error(`Found no free port from ${FIRST_PORT} to ${LAST_PORT} in ${MAX_ATTEMPTS} attempts`);
}
