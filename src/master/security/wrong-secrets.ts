import { counter, type Family, sample } from "../../cluster/index.js";
import type { Logger } from "../../log/logger.js";
import type { Credentials } from "./credentials.js";

/** Logs and counts each attempt to authenticate that fails on its principal or its secret. */
export class WrongSecrets {
  private readonly counts = { basic: 0, cram_md5: 0 };

  constructor(
    private readonly config: { readonly credentials: Credentials | undefined },
    private readonly log: Logger,
  ) {}

  note(mechanism: keyof WrongSecrets["counts"], claimed: string, source: string, pid?: string): void {
    this.counts[mechanism]++;
    // Any other name is not logged: people put secrets in the wrong field.
    const principal = this.config.credentials?.[0]?.has(claimed) ? claimed : undefined;
    const cause = principal === undefined ? "its principal is not in --credentials" : "its secret is wrong";
    // The log limits lines by their source. A peer chooses its pid, so that must not count as one.
    this.log.warn({ source, sender: pid, principal, mechanism }, `Authentication failed: ${cause}`);
  }

  family(): Family {
    return counter(
      "authentication_failures",
      "Attempts to authenticate with a wrong principal or secret.",
      Object.entries(this.counts).map(([mechanism, count]) =>
        sample(`holdfast/authentication_failures/${mechanism}`, count, { mechanism }),
      ),
    );
  }
}
