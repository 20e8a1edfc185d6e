/** Resources as the older endpoints sum them up. A large answer has one such sum for each task. */
import { Resources } from "../../../resources/resources.js";
import { fromThousandths } from "../../../resources/scalars.js";
import { summarizeResources } from "../../../resources/summary.js";
import { formatRanges } from "../../../resources/text.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import { RawJson, stringifyJson } from "../../../wire/json.js";
import { doubleText, summaryJson } from "./values.js";

/** Tasks that ask for the same resources share one list. Past this many lists, the table starts afresh. */
const MAX_REMEMBERED_LISTS = 512;
/** A longer list is seldom shared, and the table would keep it after its task has gone. */
const MAX_REMEMBERED_RESOURCES = 8;
const MAX_REMEMBERED_CHARACTERS = 256;

const jsonByList = new Map<readonly Resource[] | undefined, RawJson>();

export function resourcesJson(resources: Resources): RawJson {
  return new RawJson(usualText(resources) ?? stringifyJson(summaryJson(summarizeResources(resources))));
}

export function resourceListJson(list: readonly Resource[] | undefined): RawJson {
  let json = jsonByList.get(list);
  if (json) return json;
  json = resourcesJson(Resources.fromWire(list));
  if ((list?.length ?? 0) > MAX_REMEMBERED_RESOURCES || json.text.length > MAX_REMEMBERED_CHARACTERS)
    return json;
  if (jsonByList.size >= MAX_REMEMBERED_LISTS) jsonByList.clear();
  jsonByList.set(list, json);
  return json;
}

export function roleOf(list: readonly Resource[] | undefined): string | undefined {
  return list?.[0]?.allocation_info?.role;
}

/** A short cut for the four scalars that are always listed and one kind of ports, if there is nothing else. */
function usualText(resources: Resources): string | undefined {
  const sums = { disk: 0, mem: 0, gpus: 0, cpus: 0 };
  let hasPorts = false;
  let isUsual = true;
  resources.forEachQuantity(({ name, revocable, template: { type } }, thousandths) => {
    if (revocable) isUsual = false;
    else if (type === "SCALAR" && isAlwaysListed(name)) sums[name] += thousandths;
    else if (type === "RANGES" && name === "ports" && !hasPorts) hasPorts = true;
    else isUsual = false;
  });
  if (!isUsual) return undefined;
  const { disk, mem, gpus, cpus } = sums;
  const scalars = `"disk":${amount(disk)},"mem":${amount(mem)},"gpus":${amount(gpus)},"cpus":${amount(cpus)}`;
  if (!hasPorts) return `{${scalars}}`;
  const [ports] = resources.nonScalars().toWire("post-refinement");
  return `{${scalars},"ports":"${formatRanges(ports?.ranges)}"}`;
}

function isAlwaysListed(name: string): name is "disk" | "mem" | "gpus" | "cpus" {
  return name === "cpus" || name === "mem" || name === "disk" || name === "gpus";
}

function amount(thousandths: number): string {
  return doubleText(fromThousandths(thousandths));
}
