/** Times the requests behind the console's pages, which only Holdfast answers. */
import assert from "node:assert/strict";
import type { FrameworkRow, Page } from "../../src/reports/shapes.js";
import { median, round } from "./figures.js";
import type { ProbedReads } from "./reads.js";

const READS = 5;
const PAGE_ROWS = 50;

/** In Markdown. */
export async function timeReports(probed: ProbedReads, taskCount: number): Promise<string> {
  const read = async (path: string) => {
    const { parts, ...times } = await probed.get(`/holdfast/${path}`);
    return { ...times, answer: JSON.parse(Buffer.concat(parts).toString()) as Partial<Page<FrameworkRow>> };
  };
  const frameworkId = (await read("frameworks")).answer.rows?.[0]?.id;
  const limit = `limit=${PAGE_ROWS}`;
  const requests = {
    Overview: "overview",
    "A page of agents": `agents?${limit}`,
    "A page of frameworks": `frameworks?${limit}`,
    "The first page of tasks": `tasks?${limit}`,
    "The last page of tasks": `tasks?${limit}&offset=${taskCount - PAGE_ROWS}`,
    "A search of tasks": `tasks?${limit}&search=99`,
    "Why a framework gets no offers": `why?framework_id=${frameworkId}`,
  };
  const lines = ["| Report | Answered in | Longest stall |", "|---|---|---|"];
  for (const [label, path] of Object.entries(requests)) {
    const reads = [];
    for (let count = 0; count < READS; count++) reads.push(await read(path));
    assert(
      reads.every(({ answer }) => answer.now !== undefined && answer.rows?.length !== 0),
      `${label} has rows`,
    );
    const [tookMs, stallMs] = [
      median(reads.map((each) => each.tookMs)),
      Math.max(...reads.map((each) => each.stallMs)),
    ];
    lines.push(`| ${label} | ${round(tookMs)} ms | ${round(stallMs)} ms |`);
  }
  return lines.join("\n");
}
