// How a policy's annotations show in PolicyReports, as they do in Kyverno's.
import type { Heading } from "../../engine/active-rule.ts";
import type { RawObject } from "../../kube/object.ts";
import { SEVERITIES } from "../../rules/rule.ts";
import { fieldsOf, textOf } from "../../support/json.ts";
import { truncate } from "../../support/text.ts";

const PREFIX = "policies.kyverno.io/";
export const HEADING_ANNOTATIONS = ["severity", "category", "scored"].map((key) => PREFIX + key);

/** It is repeated in every result. */
const LONGEST_CATEGORY = 100;

export function headingOf({ metadata }: RawObject, namespace?: string): Heading {
  const annotation = (key: string) => textOf(fieldsOf(metadata?.annotations)[PREFIX + key]);
  const category = annotation("category");
  return {
    policy: [namespace, metadata?.name].filter(Boolean).join("/"),
    // The CRD takes no other, and one bad result would cost a namespace its whole report.
    severity: SEVERITIES.find((severity) => severity === annotation("severity")),
    category: category && truncate(category, LONGEST_CATEGORY),
    scored: annotation("scored") !== "false",
  };
}
