import { expect, it } from "vitest";
import type { Resource } from "../wire/generated/mesos.js";
import { convertResource, type ResourceFormat } from "./format.js";
import { reservedFor, scalar } from "./testing/builders.js";

const unknownFields = Symbol("unknown fields");
const base = { ...scalar("cpus", 1), allocation_info: { role: "db" }, [unknownFields]: "kept" };

const SPELLINGS: Record<string, Record<ResourceFormat, Partial<Resource>>> = {
  "an unreserved resource": {
    "pre-refinement": { role: "*" },
    "post-refinement": {},
    endpoint: { role: "*" },
  },
  "a static reservation": {
    "pre-refinement": { role: "db" },
    "post-refinement": { reservations: [{ type: "STATIC", role: "db" }] },
    endpoint: { role: "db", reservations: [{ type: "STATIC", role: "db" }] },
  },
  "a dynamic reservation": {
    "pre-refinement": { role: "db", reservation: { principal: "ops" } },
    "post-refinement": { reservations: [{ type: "DYNAMIC", role: "db", principal: "ops" }] },
    endpoint: {
      role: "db",
      reservation: { principal: "ops" },
      reservations: [{ type: "DYNAMIC", role: "db", principal: "ops" }],
    },
  },
};

it.each(Object.entries(SPELLINGS))(
  "converts %s between all formats and keeps its other fields",
  (_, spellings) => {
    for (const from of Object.values(spellings)) {
      for (const [format, to] of Object.entries(spellings)) {
        expect(convertResource({ ...base, ...from }, format as ResourceFormat)).toStrictEqual({
          ...base,
          ...to,
        });
      }
    }
  },
);

it("leaves a refined reservation as it is", () => {
  const refined = reservedFor("db/hot", reservedFor("db", base));
  expect(convertResource(refined, "pre-refinement")).toStrictEqual(refined);
  expect(convertResource(refined, "endpoint")).toStrictEqual(refined);
});
