/** Scalars are kept as whole thousandths, which is Mesos's precision, so that sums are exact. */
export const THOUSANDTHS_PER_UNIT = 1000;

/** An exabyte of disk, in MB. Its thousandths, and sums of a few such, are still exact in a double. */
export const MAX_SCALAR = 1e12;

export const toThousandths = (value: number): number => Math.round(value * THOUSANDTHS_PER_UNIT);

export const fromThousandths = (thousandths: number): number => thousandths / THOUSANDTHS_PER_UNIT;

const DECIMAL = /^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Reads a finite decimal number that is not negative. */
export function parseScalar(text: string): number | undefined {
  const value = DECIMAL.test(text) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : undefined;
}
