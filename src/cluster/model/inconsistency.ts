/** The records contradict each other, which no sequence of commits can cause. */
export class InconsistentRegistryError extends Error {}

export function required<T>(value: T | undefined, problem: string): T {
  if (value === undefined) throw new InconsistentRegistryError(problem);
  return value;
}
