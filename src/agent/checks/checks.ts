import { describeError } from "../../system/errors.js";
import {
  type CheckInfo,
  CheckStatusInfo,
  type HealthCheck,
  type TaskInfo,
  type TaskStatus,
} from "../../wire/generated/mesos.js";
import { equals } from "../../wire/protobuf.js";
import type { Setting } from "../tasks/launcher.js";
import { Alarm } from "../time.js";
import { Output } from "./output.js";
import { probeCommand, probeHttp, probeTcp } from "./probes.js";

/** So that an interval of zero cannot make the agent spin. */
const MIN_INTERVAL_MS = 10;

type Findings = Pick<TaskStatus, "healthy" | "check_status" | "reason" | "message">;

/** The running task that is checked. */
export interface Checked {
  readonly startedAtMs: number;
  /** Holds what was found before the agent restarted. */
  readonly latest: TaskStatus | undefined;
  setting(): Promise<Setting>;
  /** False once the command has exited: its own result then counts, and not what a check makes of its absence. */
  isRunning(): boolean;
  report(findings: Findings): void;
  onUnhealthy(message: string): void;
}

/** The status of a check that has no result. */
export function emptyCheckStatus({ type }: CheckInfo): CheckStatusInfo {
  return {
    type,
    ...(type === "COMMAND" && { command: {} }),
    ...(type === "HTTP" && { http: {} }),
    ...(type === "TCP" && { tcp: {} }),
  };
}

/** Runs a task's health check and its general check until stopped. The defaults are those of the schema. */
export class Checks {
  private healthy: boolean | undefined;
  private checkStatus: CheckStatusInfo | undefined;
  private failures = 0;
  private isStopped = false;
  private readonly alarms: Alarm[] = [];
  private readonly attempts = new Set<AbortController>();
  private setting: Setting | undefined;

  constructor(
    { health_check: health, check }: TaskInfo,
    private readonly task: Checked,
  ) {
    this.healthy = task.latest?.healthy;
    this.checkStatus = task.latest?.check_status;
    if (health) {
      this.repeat(
        health,
        (signal, output) => this.probeHealth(health, signal, output),
        (outcome) => this.judge(health, outcome),
      );
    }
    if (check) {
      this.repeat(
        check,
        (signal) => this.probe(check, signal),
        (outcome) => this.note(outcome instanceof Error ? emptyCheckStatus(check) : outcome),
      );
    }
  }

  stop(): void {
    this.isStopped = true;
    for (const alarm of this.alarms) alarm.clear();
    for (const attempt of this.attempts) attempt.abort();
  }

  private repeat<T>(
    { delay_seconds = 15, interval_seconds = 10, timeout_seconds = 20 }: CheckInfo | HealthCheck,
    probe: (signal: AbortSignal, output: Output) => Promise<T>,
    take: (outcome: T | Error) => void,
  ): void {
    const alarm = new Alarm();
    this.alarms.push(alarm);
    const run = async () => {
      const attempt = new AbortController();
      this.attempts.add(attempt);
      if (timeout_seconds > 0) alarm.set(Date.now() + timeout_seconds * 1000, () => attempt.abort());
      const output = new Output();
      const outcome = await probe(attempt.signal, output).catch(async (error: unknown) => {
        const cause = attempt.signal.aborted
          ? `it took more than ${timeout_seconds} s`
          : describeError(error);
        return new Error(cause + (await output.finish()));
      });
      output.discard();
      this.attempts.delete(attempt);
      if (this.isStopped) return;
      alarm.set(Date.now() + Math.max(interval_seconds * 1000, MIN_INTERVAL_MS), run);
      if (this.task.isRunning()) take(outcome);
    };
    alarm.set(this.task.startedAtMs + delay_seconds * 1000, run);
  }

  /** Rejects with the reason if the task is not healthy. Old frameworks give no type. */
  private async probeHealth(
    { type, command, http, tcp }: HealthCheck,
    signal: AbortSignal,
    output: Output,
  ): Promise<void> {
    if (command && (type ?? "COMMAND") === "COMMAND") {
      const status = await probeCommand(command, await this.settingOnce(), signal, output);
      if (status !== 0) throw new Error(`its command exited with status ${status}`);
    } else if (http && (type ?? "HTTP") === "HTTP") {
      const status = await probeHttp(http, signal, output);
      if (status < 200 || status >= 400) throw new Error(`the answer was HTTP ${status}`);
    } else if (tcp) await probeTcp(tcp, signal);
    else throw new Error("it has no command, http or tcp to match its type");
  }

  private async probe(
    { type, command, http, tcp }: CheckInfo,
    signal: AbortSignal,
  ): Promise<CheckStatusInfo> {
    if (type === "COMMAND" && command) {
      return {
        type,
        command: { exit_code: await probeCommand(command.command, await this.settingOnce(), signal) },
      };
    }
    if (type === "HTTP" && http) return { type, http: { status_code: await probeHttp(http, signal) } };
    if (type !== "TCP" || !tcp) throw new Error("it has no command, http or tcp to match its type");
    const succeeded = await probeTcp(tcp, signal).then(
      () => true,
      () => false,
    );
    signal.throwIfAborted();
    return { type, tcp: { succeeded } };
  }

  private async settingOnce(): Promise<Setting> {
    this.setting ??= await this.task.setting();
    return this.setting;
  }

  /** Every failure is reported, and a success only when it is news. Until the first result, there is a grace period. */
  private judge(
    { grace_period_seconds = 10, consecutive_failures = 3 }: HealthCheck,
    outcome: unknown,
  ): void {
    const reason = "REASON_TASK_HEALTH_CHECK_STATUS_UPDATED";
    if (!(outcome instanceof Error)) {
      this.failures = 0;
      if (this.healthy) return;
      this.healthy = true;
      this.report({ reason });
      return;
    }
    if (this.healthy === undefined && Date.now() < this.task.startedAtMs + grace_period_seconds * 1000)
      return;
    this.healthy = false;
    const message = `The health check failed (${++this.failures} in a row): ${outcome.message}`;
    this.report({ reason, message });
    if (this.failures >= consecutive_failures) this.task.onUnhealthy(message);
  }

  private note(status: CheckStatusInfo): void {
    if (this.checkStatus && equals(CheckStatusInfo, status, this.checkStatus)) return;
    this.checkStatus = status;
    this.report({ reason: "REASON_TASK_CHECK_STATUS_UPDATED" });
  }

  private report(findings: Findings): void {
    this.task.report({ ...findings, healthy: this.healthy, check_status: this.checkStatus });
  }
}
