const STEPS = ["running", "removing", "held", "waiting", "confirmed", "offered"] as const;

export type Step = (typeof STEPS)[number];

/** Narrates the demo, and throws at a step that is out of order. */
export class Story {
  readonly #beganAtMs = Date.now();
  #stepsTold = 0;
  #lastStepAtMs = 0;

  constructor(private readonly print: (line: string) => void) {}

  note(text: string, atMs = Date.now()): void {
    this.print(`${((atMs - this.#beganAtMs) / 1000).toFixed(2).padStart(6)}s  ${text}`);
  }

  /** `atMs` is when it happened, which may be before it was found out. */
  tell(step: Step, text: string, atMs = Date.now()): void {
    const expected = STEPS[this.#stepsTold];
    if (step !== expected) throw new Error(`"${step}" came where "${expected}" should have`);
    if (atMs < this.#lastStepAtMs)
      throw new Error(`"${step}" happened before "${STEPS[this.#stepsTold - 1]}"`);
    this.#stepsTold++;
    this.#lastStepAtMs = atMs;
    this.note(text, atMs);
  }
}
