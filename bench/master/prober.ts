/** Asks a master for `/health` from "start" until "stop", and then answers with the longest wait. */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Reader } from "./reads.js";

const health = new Reader(Number(process.argv[2]));
process.once("disconnect", () => process.exit());
await health.get("/health");

for (let longestMs = 0; ; ) {
  process.send?.(longestMs);
  await once(process, "message");
  let isStopped = false;
  process.once("message", () => {
    isStopped = true;
  });
  process.send?.(0);
  for (longestMs = 0; !isStopped; await sleep(1))
    longestMs = Math.max(longestMs, (await health.get("/health")).tookMs);
}
