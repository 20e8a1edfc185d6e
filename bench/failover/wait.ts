import { waitFor as waitWithin } from "../../compat-tests/support/wait.js";

/** One step here is a thousand agents' work, so it gets far longer than a test's. */
const PATIENCE_MS = 600_000;

export const waitFor: typeof waitWithin = (what, find) => waitWithin(what, find, PATIENCE_MS);
