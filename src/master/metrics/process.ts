import { availableParallelism, freemem, loadavg, totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import { type Family, gauge, sample } from "../../cluster/index.js";
import { nowMs } from "../../system/clock.js";
import { HOLDFAST_VERSION } from "../../version.js";

export interface Standing {
  readonly leads: boolean;
  readonly hasRecovered: boolean;
  /** In words, while a recovery is under way. */
  readonly recoveryProgress?: string;
  readonly masterCount: number;
  /** Behind a Mesos leader, the time that the copy of it is from. */
  readonly importedMs?: number;
}

/** All that a master without a cluster has to show. A standby passes these to the functions of `formats.ts`. */
export function processFamilies(
  startedMs: number,
  { leads, hasRecovered, masterCount, importedMs }: Standing,
): Family[] {
  const { user, system } = process.cpuUsage();
  const only = (value: number, labels = {}) => [{ value, labels }];
  const loads = loadavg();
  return [
    gauge("elected", "Whether this master leads.", [sample("master/elected", Number(leads))]),
    gauge("registry_recovered", "Whether this master has read the registry, or as a standby has copied it.", [
      sample("registrar/log/recovered", Number(hasRecovered)),
    ]),
    gauge("masters", "Masters in the election.", [sample("registrar/log/ensemble_size", masterCount)]),
    gauge(
      "import_age_seconds",
      "Behind a Mesos leader, how old the copy of it is.",
      importedMs ? [sample("holdfast/import_age_secs", (Date.now() - importedMs) / 1000)] : [],
    ),
    gauge("uptime_seconds", "Time since this master started.", [
      sample("master/uptime_secs", (nowMs() - startedMs) / 1000),
    ]),
    gauge("build_info", "Holdfast's version.", only(1, { version: HOLDFAST_VERSION })),
    gauge("system_cpus", "The machine's processors.", [sample("system/cpus_total", availableParallelism())]),
    gauge(
      "system_load",
      "The machine's load average.",
      ["1min", "5min", "15min"].map((over, index) =>
        sample(`system/load_${over}`, loads[index] ?? 0, { over }),
      ),
    ),
    gauge("system_memory_bytes", "The machine's memory.", [
      sample("system/mem_total_bytes", totalmem(), { kind: "total" }),
      sample("system/mem_free_bytes", freemem(), { kind: "available" }),
    ]),
    {
      name: "process_cpu_seconds_total",
      type: "counter",
      help: "Processor time used.",
      samples: only((user + system) / 1e6),
    },
    {
      name: "process_resident_memory_bytes",
      type: "gauge",
      help: "Memory in use.",
      samples: only(process.memoryUsage.rss()),
    },
    {
      name: "nodejs_heap_size_used_bytes",
      type: "gauge",
      help: "The part of that which is JavaScript's heap, garbage included.",
      samples: only(getHeapStatistics().used_heap_size),
    },
  ];
}
