/** Bounds the connections of a listener, and the unfinished requests on them, so that no caller crowds out the rest. */
import type { Socket } from "node:net";

export interface CrowdLimits {
  readonly maxConnections: number;
  readonly maxUnfinishedBytesPerAddress: number;
}

interface Caller {
  readonly byPort: Map<number | undefined, Seat>;
  /** Those that may be closed to make room, the longest unused first. */
  readonly spare: Set<Seat>;
  readonly fairCount: number;
  roomBytes: number;
}

export class Seat {
  private heldBytes = 0;

  constructor(
    readonly socket: Socket,
    private readonly caller: Caller,
  ) {}

  used(): void {
    if (this.caller.spare.delete(this)) this.caller.spare.add(this);
  }

  /** Closing it would cost an agent its link. */
  keep(): void {
    this.caller.spare.delete(this);
  }

  /** For a scheduler's stream, unless its address has a large part of all the room. Returns the way to undo it. */
  keepIfFair(): () => void {
    const { byPort, spare, fairCount } = this.caller;
    if (byPort.size - spare.size < fairCount) this.keep();
    return () => {
      if (!this.socket.destroyed) spare.add(this);
    };
  }

  /** Says how much of an unfinished request it holds now. False if its address has no room for that. */
  holds(bytes: number): boolean {
    this.caller.roomBytes -= bytes - this.heldBytes;
    this.heldBytes = bytes;
    return this.caller.roomBytes >= 0;
  }
}

export class Crowd {
  private readonly callers = new Map<string, Caller>();
  private readonly seats = new Set<Seat>();

  constructor(
    private readonly limits: CrowdLimits,
    private readonly onClosedForRoom: (remoteAddress: string) => void,
  ) {}

  /** If there is no room, the address with the most spare connections loses one. That may be the new one. */
  admit(socket: Socket): void {
    const { remoteAddress = "", remotePort } = socket;
    const roomBytes = this.limits.maxUnfinishedBytesPerAddress;
    const caller: Caller = this.callers.get(remoteAddress) ?? {
      byPort: new Map(),
      spare: new Set(),
      fairCount: this.limits.maxConnections / 2,
      roomBytes,
    };
    const seat = new Seat(socket, caller);
    this.callers.set(remoteAddress, caller);
    caller.byPort.set(remotePort, seat);
    caller.spare.add(seat);
    this.seats.add(seat);
    socket.once("close", () => {
      seat.holds(0);
      this.unseat(seat);
      if (caller.byPort.get(remotePort) === seat) caller.byPort.delete(remotePort);
      if (caller.byPort.size === 0 && this.callers.get(remoteAddress) === caller)
        this.callers.delete(remoteAddress);
    });
    if (this.seats.size > this.limits.maxConnections) this.makeRoom();
  }

  /** For an admitted socket, or a TLS socket around one. */
  seatOf({ remoteAddress = "", remotePort }: Socket): Seat | undefined {
    return this.callers.get(remoteAddress)?.byPort.get(remotePort);
  }

  private makeRoom(): void {
    const [remoteAddress, { spare }] = [...this.callers].reduce((a, b) =>
      b[1].spare.size > a[1].spare.size ? b : a,
    );
    const [seat] = spare;
    if (!seat) return;
    this.unseat(seat);
    seat.socket.destroy();
    this.onClosedForRoom(remoteAddress);
  }

  private unseat(seat: Seat): void {
    seat.keep();
    this.seats.delete(seat);
  }
}

/** By the socket that requests come on. */
export const seats = new WeakMap<object, Seat>();
