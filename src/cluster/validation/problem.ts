/** What is wrong, in words that name the field and the cure; undefined when nothing is. */
export type Problem = string | undefined;

/** A message may go out once for each task of a launch, so it must not grow with the input. */
const MAX_QUOTED_LENGTH = 300;

/** Something that a peer sent, fit to be shown in a message. */
export function brief(value: { toString(): string }): string {
  const text = value.toString();
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
}

export const quote = (text: string): string => JSON.stringify(brief(text));

export function firstProblem<T>(
  items: Iterable<T> | undefined,
  validate: (item: T, index: number) => Problem,
): Problem {
  let index = 0;
  for (const item of items ?? []) {
    const problem = validate(item, index++);
    if (problem) return problem;
  }
  return undefined;
}

export function firstRepeated<T>(items: readonly T[], keyOf: (item: T) => string): T | undefined {
  const seen = new Set<string>();
  return items.find((item) => seen.size === seen.add(keyOf(item)).size);
}

export function validateNotNegative(field: string, value: number | bigint | undefined): Problem {
  return value !== undefined && value < 0 ? `'${field}' must be 0 or more, not ${value}` : undefined;
}

/** The message for a union that lacks the member which its type selects. */
export const missingFor = (type: string, field: string): string => `'${field}' must be set for type ${type}`;
