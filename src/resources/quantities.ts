import { fromThousandths, MAX_SCALAR, parseScalar, toThousandths } from "./scalars.js";

/**
 * Immutable amounts by resource name, in whole thousandths, with no reservations or other detail.
 *
 * A zero that was spelt out is kept, since a quota limit of none differs from no limit: see `has`.
 */
export class Quantities {
  static readonly EMPTY = new Quantities(new Map());

  private constructor(private readonly amounts: ReadonlyMap<string, number>) {}

  /** From pairs of a name and thousandths. Repeated names add up. */
  static of(entries: Iterable<readonly [string, number]>): Quantities {
    const amounts = new Map<string, number>();
    for (const [name, thousandths] of entries) amounts.set(name, (amounts.get(name) ?? 0) + thousandths);
    return new Quantities(amounts);
  }

  /** Reads text such as "cpus:1;mem:32", and throws if it cannot. */
  static parse(text: string): Quantities {
    const pairs = text.split(";").filter((pair) => pair.trim() !== "");
    return Quantities.of(pairs.map(parsePair));
  }

  static fromMap(map: ReadonlyMap<string, { readonly value: number }> | undefined): Quantities {
    return Quantities.of([...(map ?? [])].map(([name, { value }]) => [name, toThousandths(value)]));
  }

  get isEmpty(): boolean {
    return this.amounts.size === 0;
  }

  /** In thousandths; 0 for a name that is not listed. */
  get(name: string): number {
    return this.amounts.get(name) ?? 0;
  }

  has(name: string): boolean {
    return this.amounts.has(name);
  }

  /** Pairs of a name and thousandths. */
  entries(): IterableIterator<[string, number]> {
    return this.amounts.entries();
  }

  plus(other: Quantities): Quantities {
    return Quantities.of([...this.amounts, ...other.amounts]);
  }

  /** Takes away as much as there is, and drops the names that run out. */
  minus(other: Quantities): Quantities {
    const left = [...this.amounts].map(([name, amount]) => [name, amount - other.get(name)] as const);
    return Quantities.of(left.filter(([, amount]) => amount > 0));
  }

  contains(other: Quantities): boolean {
    return [...other.amounts].every(([name, amount]) => this.get(name) >= amount);
  }

  equals(other: Quantities): boolean {
    return this.contains(other) && other.contains(this);
  }

  /** In whole units, as the wire has them. */
  toMap(): Map<string, { value: number }> {
    return new Map([...this.amounts].map(([name, amount]) => [name, { value: fromThousandths(amount) }]));
  }

  toString(): string {
    const pairs = [...this.amounts].map(([name, amount]) => `${name}:${fromThousandths(amount)}`);
    return pairs.sort().join(";");
  }
}

function parsePair(pair: string): [string, number] {
  const [name, text, ...extra] = pair.split(":").map((part) => part.trim());
  if (!name || text === undefined || extra.length > 0) {
    throw new Error(`'${pair}' is not a quantity; write name:number, as in cpus:0.5`);
  }
  const value = parseScalar(text);
  if (value === undefined || value > MAX_SCALAR) {
    throw new Error(`the quantity of '${name}' must be a number from 0 to ${MAX_SCALAR}, not '${text}'`);
  }
  return [name, toThousandths(value)];
}
