// Seeded writes, and what a rule and its skip each make of one.
import { expect } from "vitest";
import type { Pick } from "../../../../../test/library/generate.ts";
import { compileCondition } from "../../../../engine/match-conditions.ts";
import { skipOfAll } from "../../../../entries/compiled-skips.ts";
import { covers, isWildcard } from "../../../../entries/wildcard.ts";
import { isKind } from "../../../../kube/object.ts";
import { isFields } from "../../../../support/json.ts";
import { worldAmong } from "../../offline/world.ts";
import { fieldShape, itemShape, shapeOf, typeOfShape } from "../shapes.ts";
import { skipFor } from "../skips.ts";

/** How many times the usual number of policies and writes to try. */
export const SCALE = Number(process.env.SKIP_RUNS ?? 1);

export const SEED = 24;
export const OPERATIONS = ["CREATE", "CREATE", "UPDATE", "DELETE"];

export const ADMIN = { username: "ann", groups: ["system:masters", "system:authenticated"] };

export function requestFor(resource, object, { operation = "CREATE", oldObject = object, userInfo = ADMIN } = {}) {
  const { group, versions, kind, plural, namespaced } = resource;
  const namespace = namespaced ? (object.metadata?.namespace ?? "default") : undefined;
  const placed = (one) => ({ ...one, metadata: { ...one.metadata, namespace } });
  const about = {
    kind: { group, version: versions[0], kind },
    resource: { group, version: versions[0], resource: plural },
  };
  const request = {
    uid: "1",
    ...about,
    requestKind: about.kind,
    requestResource: about.resource,
    name: object.metadata?.name || undefined,
    namespace,
    operation,
    userInfo,
    dryRun: false,
    object: operation === "DELETE" ? null : placed(object),
    oldObject: operation === "CREATE" ? null : placed(oldObject),
  };
  return JSON.parse(JSON.stringify(request));
}

/** One for each rule of the policy and each of its matches, with the skip as an entry would have it. */
export function targetsOf(policy) {
  return policy.rules.flatMap((rule) =>
    rule.match.map((match) => {
      let text, program;
      const skip = skipFor(policy, rule, match);
      const textOf = () =>
        (text ??= !skip
          ? "false"
          : skipOfAll([{ skip, operations: match.operations, reach: "true" }], match.operations).text);
      const skips = (request) => (program ??= compileCondition(textOf())).evaluate({ ...request, request });
      return { policy, rule, match, skip, textOf, skips };
    }),
  );
}

export function isSentTo({ match }, resource, operation): boolean {
  const isOfIt = isWildcard(match)
    ? covers(match, { resource })
    : !match.subresource && match.resource.plural === resource.plural;
  return isOfIt && match.operations.includes(operation);
}

export const kindOf = (object, served) => served.find((kind) => isKind(object, kind));

/** Whether the replica would let the write through as it is. No lookup finds anything. */
export async function hasNothingToSay({ rule }, request): Promise<boolean> {
  const { result } = await rule.judge(request, worldAmong([], []));
  return result === "unmatched" || result === "skip" || (result === "pass" && rule.phase === "validate");
}

export class Tally {
  skipped = 0;
  refused = 0;
  faults: string[] = [];

  async judge(targets, resource, request, about) {
    for (const target of targets.filter((one) => isSentTo(one, resource, request.operation))) {
      let skips;
      try {
        skips = target.skips(request);
      } catch (error) {
        skips = String(error);
      }
      await this.note(target, request, skips, about);
    }
  }

  /** `skips` is true, false, or the error that the skip ended in. */
  async note(target, request, skips, about) {
    const isAdmitted = await hasNothingToSay(target, request);
    if (skips !== false && (skips !== true || !isAdmitted)) {
      const { operation, object, oldObject } = request;
      this.faults.push(JSON.stringify({ skips, about, operation, object, oldObject, skip: target.textOf() }));
    }
    if (skips) this.skipped++;
    if (!isAdmitted) this.refused++;
  }

  /** It must have seen at least that many of each. */
  expectSound({ skipped, refused }) {
    if (SCALE > 1) console.log(`${this.skipped} skipped, ${this.refused} refused, ${this.faults.length} faults.`);
    expect(this.faults.slice(0, 3)).toEqual([]);
    expect(this.skipped).toBeGreaterThan(skipped);
    expect(this.refused).toBeGreaterThan(refused);
  }
}

/** Without what the API server would not decode. */
export const asDecoded = (object, resource) => conforming(object, shapeOf({ resource }, true));

function conforming(value, shape) {
  if (!shape) return value;
  const type = Array.isArray(value) ? "list" : isFields(value) ? "map" : Number.isInteger(value) ? "int" : typeof value;
  if (type.replace("boolean", "bool") !== typeOfShape(shape)) return undefined;
  if (type === "list")
    return value.map((item) => conforming(item, itemShape(shape))).filter((item) => item !== undefined);
  if (type !== "map") return value;
  const fields = Object.entries(value).map(([key, field]) => [key, conforming(field, fieldShape(shape, key))]);
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}

const ODD = [
  "",
  "*",
  "?",
  "0",
  "5m",
  "1Gi",
  "true",
  "a".repeat(300),
  0,
  1,
  -1,
  5500,
  1.5,
  true,
  false,
  null,
  [],
  {},
  [{}],
  [[]],
];

/** A copy with one field dropped, emptied, retyped, repeated, or taken from the same place in another of the objects. */
export function edited(object, others, words: string[], pick: Pick) {
  const copy = structuredClone(object);
  const [donor, base] = [pick(others), pick([0, 1, 2]) === 0 ? copy : undefined];
  const path = pick(pathsIn(base ?? donor).filter(([first]) => first !== "apiVersion" && first !== "kind"));
  if (!path) return copy;
  const key = path.at(-1);
  const parent = path.slice(0, -1).reduce((owner, step, index) => {
    if (typeof owner[step] !== "object" || owner[step] === null)
      owner[step] = typeof path[index + 1] === "number" ? [] : {};
    return owner[step];
  }, copy);
  const own = parent[key];
  const changes = [
    () => undefined,
    () => pick(ODD),
    () =>
      typeof own === "boolean" ? !own : typeof own === "string" ? `${own}x` : Array.isArray(own) ? [...own, ...own] : 0,
    () => pick(words),
  ];
  parent[key] = base ? changes[pick([0, 1, 2, 3])]() : path.reduce((owner, step) => owner[step], donor);
  return JSON.parse(JSON.stringify(copy));
}

const pathsIn = (value, above = []) =>
  typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([name, part]) => {
        const path = [...above, Array.isArray(value) ? Number(name) : name];
        return [path, ...pathsIn(part, path)];
      })
    : [];

export const wordsIn = (policy) => [...new Set<string>(JSON.stringify(policy.spec).match(/[\w./:-]{2,60}/g))];
