import type { Stage } from "./stage.js";

/** One direction between two machines. While it is blocked, its connections keep what they carry. */
export class Path {
  isSlow = false;
  private blocks = 0;
  private waiting: (() => void)[] = [];

  get isBlocked(): boolean {
    return this.blocks > 0;
  }

  block(): void {
    this.blocks++;
  }

  unblock(): void {
    if (this.blocks === 0 || --this.blocks > 0) return;
    for (const resume of this.waiting.splice(0)) resume();
  }

  heal(): void {
    this.isSlow = false;
    while (this.isBlocked) this.unblock();
  }

  onceOpen(resume: () => void): void {
    this.waiting.push(resume);
  }
}

/** As TCP has it: what arrives is a prefix of what was sent. */
export class Connection {
  private queue: { readonly dueMs: number; readonly arrive: () => void }[] = [];
  private isMoving = false;
  private isCut = false;

  constructor(
    private readonly stage: Stage,
    private readonly path = new Path(),
  ) {}

  get isOpen(): boolean {
    return !this.isCut;
  }

  send(arrive: () => void): void {
    if (this.isCut) return;
    const { random, nowMs, isHealed } = this.stage;
    const delayMs = this.path.isSlow ? random.between(50, 1500) : random.delay(5, isHealed ? 5 : 100);
    this.queue.push({ dueMs: nowMs + delayMs, arrive });
    this.move();
  }

  /** Loses all that is on its way, and all that is sent later. */
  cut(): void {
    this.isCut = true;
    this.queue = [];
  }

  /** The same, but that some of it had reached the receiver's kernel. */
  reset(): void {
    const kept = this.path.isBlocked ? 0 : this.stage.random.between(0, this.queue.length);
    const arrived = this.queue.slice(0, kept);
    this.cut();
    for (const { arrive } of arrived) arrive();
  }

  private move(): void {
    const [first] = this.queue;
    if (this.isMoving || !first) return;
    this.isMoving = true;
    const resume = () => {
      this.isMoving = false;
      this.move();
    };
    this.stage.after(Math.max(0, first.dueMs - this.stage.nowMs), () => {
      if (this.path.isBlocked) {
        this.path.onceOpen(resume);
        return;
      }
      this.queue.shift()?.arrive();
      resume();
    });
  }
}
