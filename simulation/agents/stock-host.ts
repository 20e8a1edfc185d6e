import type { DrainConfig, TaskInfo } from "../../src/wire/generated/mesos.js";
import type { ModelAgent } from "./agent.js";
import type { StockStreams } from "./stock-streams.js";

/** The stock agent, as its parts see it. */
export interface StockHost extends ModelAgent {
  readonly drain: DrainConfig | undefined;
  readonly frameworks: { readonly streams: StockStreams; remove(framework: { readonly id: string }): void };
  readonly operations: { hasAll(task: TaskInfo): boolean };
  hasVersion(version: Uint8Array | undefined): boolean;
  sendUpdate(): void;
  endDrainIfEmpty(): void;
}
