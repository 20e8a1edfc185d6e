/**
 * A copy of `value` with some fields set. Use it where many are made: on Node 20, a spread that is followed by a
 * field which the original lacks gives each copy a hidden class of its own, and slows all code that reads them.
 */
export function amended<T extends object>(value: T, changes: NoInfer<Partial<T>>): T {
  return Object.assign({}, value, changes);
}
