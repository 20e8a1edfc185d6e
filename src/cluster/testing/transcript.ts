/** What one peer has been sent, a line for each thing. */
export class Transcript {
  private entries: { readonly line: string; readonly atMs: number }[] = [];

  constructor(private readonly clock: { readonly nowMs: number }) {}

  note(line: string): void {
    this.entries.push({ line, atMs: this.clock.nowMs });
  }

  /** The lines since the last call. With a prefix, only those that begin with it. */
  heard(prefix = ""): string[] {
    return this.entries
      .splice(0)
      .map(({ line }) => line)
      .filter((line) => line.startsWith(prefix));
  }

  /** The time between one unread occurrence of the line and the next. */
  gapsMs(line: string): number[] {
    const times = this.entries.filter((entry) => entry.line === line).map(({ atMs }) => atMs);
    return times.slice(1).map((atMs, index) => atMs - (times[index] ?? 0));
  }
}
