/** What a process has used, all its threads together, as Linux counts it. */
import { readFileSync } from "node:fs";

/** Linux reports times in hundredths of a second, whatever its real tick. */
const TICK_MS = 10;

export function cpuMsOf(pid: number | undefined): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12);
  return (Number(user) + Number(system)) * TICK_MS;
}

export function peakMegabytesOf(pid: number | undefined): number {
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1]) / 1024;
}
