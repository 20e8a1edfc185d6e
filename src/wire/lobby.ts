import type { Socket } from "node:net";
import { setImmediate } from "node:timers/promises";

const HEALTH_CHECK = /^(GET|HEAD|POST) (\/master)?\/health\b/;
const HEAD_BYTES = 512;

/** So that a flood of connections cannot keep the peers waiting for ever. */
const MAX_ROUNDS_PER_PEER = 16;

/**
 * Where connections wait, unread, until the server is ready. Libprocess peers then go in one at a time, and last. Each
 * agent brings its inventory, and Node accepts one connection in a round of its event loop, so a scheduler would wait
 * for every agent that is ahead of it.
 */
export class Lobby {
  private lastPeer: Promise<unknown> = Promise.resolve();
  private peerCount = 0;
  private hasNewcomer = false;

  /** @param ready Unset if the server is ready. */
  admit(socket: Socket, ready: Promise<unknown> | undefined, read: () => void): void {
    if (!ready && this.peerCount === 0) {
      read();
      return;
    }
    this.hasNewcomer = true;
    const close = () => socket.destroy();
    socket.on("error", close).on("end", close);
    socket.once("data", async (first: Buffer) => {
      socket.off("end", close).pause().unshift(first);
      const head = first.toString("latin1", 0, HEAD_BYTES);
      if (/libprocess/i.test(head)) {
        this.lastPeer = this.peersTurn(ready);
        await this.lastPeer;
      } else if (!HEALTH_CHECK.test(head)) await ready;
      if (!socket.destroyed) read();
    });
  }

  private async peersTurn(ready: Promise<unknown> | undefined): Promise<void> {
    this.peerCount++;
    await Promise.all([this.lastPeer, ready]);
    for (let round = 0; round === 0 || (this.hasNewcomer && round < MAX_ROUNDS_PER_PEER); round++) {
      this.hasNewcomer = false;
      await setImmediate();
    }
    this.peerCount--;
  }
}
