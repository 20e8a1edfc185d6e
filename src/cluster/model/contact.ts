/** What the protocol remembers of its exchanges with an agent. It writes these itself, and none is stored. */

import type { Deadline } from "../../collections/timers.js";
import { Backoff, type Timer } from "../../collections/timers.js";
import type { ToAgent } from "../agent-protocol.js";
import type { Link } from "../effects.js";
import type { Confirmation } from "./evidence.js";

const LONGEST_INVENTORY_GAP_MS = 60_000;

/** When an agent may next be made to re-register. */
class InventoryRequest {
  /** Whatever the records show. */
  isWanted = false;
  check: { readonly dueMs: number; readonly timer: Timer } | undefined;
  notBeforeMs = 0;
  private readonly gaps = new Backoff(2000, LONGEST_INVENTORY_GAP_MS);

  /** An inventory does not shorten the next gap: its cause may come straight back. Only a quiet spell does. */
  forced(nowMs: number): void {
    if (nowMs > this.notBeforeMs + LONGEST_INVENTORY_GAP_MS) this.gaps.reset();
    this.notBeforeMs = nowMs + this.gaps.next();
  }

  /** For an agent that has been away. */
  startAfresh(): void {
    this.notBeforeMs = 0;
    this.gaps.reset();
  }

  cancelCheck(): void {
    this.check?.timer.cancel();
    this.check = undefined;
  }

  /** An inventory has come, or the agent is given up. */
  end(): void {
    this.isWanted = false;
    this.cancelCheck();
  }
}

export class Contact {
  /** Set only if it is sure that the agent has never been sent its drain. */
  isDrainUnsent = false;
  link: Link = { broken: false };
  /** Pings are numbered from 1. */
  lastPing = 0;
  lastAnsweredPing = 0;
  /** When it last answered a ping, or registered. */
  heardMs = 0;
  /** When the oldest ping was sent that has had no pong since. */
  unansweredSinceMs: number | undefined;
  pongDue = false;
  missedPings = 0;
  /** Set from a ping that makes the agent re-register until it has. Meanwhile it ignores most messages. */
  awaitingInventory = false;
  /** What it would ignore until then. */
  deferred: ToAgent[] = [];
  /** Those that a drain has told to exit since the agent last registered. */
  dismissedExecutors: WeakSet<object> | undefined;

  pingTimer: Deadline | undefined;
  /** Runs while the agent is away, and marks it unreachable, or later orphans it. */
  absenceTimer: Deadline | undefined;
  readonly inventory = new InventoryRequest();
  /** When the master last had to do without the exit of one of its executors, or may have. */
  exitMissedMs = Number.NEGATIVE_INFINITY;

  /** The number of the first ping to follow a message that is sent now. */
  get nextPing(): number {
    return this.lastPing + 1;
  }

  /**
   * Messages arrive in order. So once a ping is answered, all that the agent says takes account of the messages before
   * it. Nothing else shows that: a broken link may have delivered a launch after the agent took an inventory.
   */
  hasAnswered(ping: number): boolean {
    return this.lastAnsweredPing >= ping;
  }

  /** From now on messages go on a new link. How much of the old one arrived is not known. */
  abandonLink(): void {
    this.link.broken = true;
    this.link = { broken: false };
    this.deferred = [];
  }
}

/** The same for one framework's work on that agent. */
export class TenancyContact {
  /** By sequence, the launches that take up the window, and when each gives up its slot. */
  readonly unanswered = new Map<number, number>();
  windowTimer: Timer | undefined;
  hasLaunched = false;
  shutdown: Shutdown | undefined;
  /** Set if its claims ended together. */
  confirmation: Confirmation | undefined;
}

type ShutdownStep =
  /** The agent is not there to hear. Its re-registration starts the shutdown again. */
  | { readonly name: "paused" }
  | { readonly name: "acknowledgement" }
  /** The pong to this ping shows that no launch is in flight, so that the agent's answer can be believed. */
  | { readonly name: "pong"; readonly ping: number }
  | { readonly name: "asking"; readonly questionId: number | undefined }
  | { readonly name: "inventory" };

/** The master's effort to have one agent confirm that it has stopped one framework. */
export class Shutdown {
  step: ShutdownStep = { name: "paused" };
  stepTimer: Timer | undefined;
  resendTimer: Timer | undefined;
  /** Repeats only cover a lost message, and a re-registration brings one anyway, so they soon grow rare. */
  readonly resends = new Backoff(1000, 60_000);
  /** Asking is cheap, and each wait adds to the time for which stopped tasks hold their resources. */
  readonly questions = new Backoff(100, 2000);

  /** The back-offs go on from where they were, since forcing an inventory pauses the shutdown too. */
  pause(): void {
    this.step = { name: "paused" };
    this.stepTimer?.cancel();
    this.resendTimer?.cancel();
  }
}
