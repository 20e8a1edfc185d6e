/** Room for every kind of machine in a cluster. Past it, the table starts afresh. */
const MAX_REMEMBERED = 256;

/**
 * Remembers what a pure function gave for each immutable object. Agents of one kind are decoded to the very same
 * lists, so what is made from those is made once, and shared too.
 */
export function remembered<Given extends object, Made>(make: (given: Given) => Made): (given: Given) => Made {
  const results = new Map<Given, { readonly made: Made }>();
  return (given) => {
    const known = results.get(given);
    if (known) return known.made;
    if (results.size >= MAX_REMEMBERED) results.clear();
    const made = make(given);
    results.set(given, { made });
    return made;
  };
}
