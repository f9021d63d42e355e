// Bounds on what compiling one policy can cost.
import type { RawObject } from "../../kube/object.ts";
import { KIB } from "../../support/bytes.ts";
import { fieldError, type FieldError } from "./field-errors.ts";

const MOST_KIB = 512;
const MOST_NESTED = 64;

/** Of validations, variables, mutations, audit annotations or resource rules. */
export const MOST_ITEMS = 500;

/** Pairs of a group and a resource, in all of a policy's resource rules. */
export const MOST_RESOURCES = 1000;

/** The same for a tenant's policy. Each match becomes a rule in every replica. */
export const MOST_MATCHES = 100;

export function sizeErrors({ spec }: RawObject): FieldError[] {
  if (isDeeperThan(MOST_NESTED, spec)) {
    return [fieldError(["spec"], `It is nested more than ${MOST_NESTED} deep.`, "Flatten it.")];
  }
  if (Buffer.byteLength(JSON.stringify(spec) ?? "") <= MOST_KIB * KIB) return [];
  return [fieldError(["spec"], `It is larger than ${MOST_KIB} KiB.`, "Split the policy, or move data to a ConfigMap.")];
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((part) => isDeeperThan(depth - 1, part));
}
