import { counter, type Family, keySegment, sample } from "../../cluster/index.js";
import { setNewest } from "../admission/bounded.js";

/** Far more than a cluster has. Beyond it the oldest starts again from 0, as it would after a restart. */
const MAX_PRINCIPALS = 10_000;

/** What the libprocess adapter counts, since `--rate_limits` and authentication come before the core. */
export class PeerCounts {
  authentications = 0;
  private readonly byPrincipal = new Map<string, { received: number; processed: number }>();

  countDriverMessage(principal: string | undefined, step: "received" | "processed"): void {
    if (principal === undefined) return;
    const counts = this.byPrincipal.get(principal) ?? { received: 0, processed: 0 };
    counts[step]++;
    if (!this.byPrincipal.has(principal)) setNewest(this.byPrincipal, principal, counts, MAX_PRINCIPALS);
  }

  families(principals: ReadonlySet<string>): Family[] {
    const ofPrincipals = [...principals]
      .slice(0, MAX_PRINCIPALS)
      .flatMap((principal) =>
        (["received", "processed"] as const).map((step) =>
          sample(
            `frameworks/${keySegment(principal)}/messages_${step}`,
            this.byPrincipal.get(principal)?.[step] ?? 0,
            { principal, step },
          ),
        ),
      );
    return [
      counter("authentication_requests", "Requests to authenticate by CRAM-MD5.", [
        sample("master/messages_authenticate", this.authentications),
      ]),
      counter(
        "principal_messages",
        "Messages from v0 drivers, before and after --rate_limits.",
        ofPrincipals,
      ),
    ];
  }
}
