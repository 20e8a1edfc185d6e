import { createHash } from "node:crypto";

/** Choices that follow from a seed. Each chooser has its own, so that timing cannot shuffle them. */
export class Random {
  #draws = 0;

  constructor(private readonly seed: string) {}

  fork(name: string): Random {
    return new Random(`${this.seed}/${name}`);
  }

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    const hash = createHash("sha256")
      .update(`${this.seed}#${this.#draws++}`)
      .digest();
    return least + (hash.readUInt32BE() % (most - least + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  pick<T>(choices: readonly T[]): T {
    const choice = choices[this.between(0, choices.length - 1)];
    if (choice === undefined) throw new Error("There is nothing to pick from");
    return choice;
  }

  /** Every choice once in a random order, and so on without end. */
  *deal<T>(choices: readonly T[]): Generator<T, never> {
    for (;;) {
      const left = [...choices];
      while (left.length > 0) yield* left.splice(this.between(0, left.length - 1), 1);
    }
  }
}
