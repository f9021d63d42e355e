// A Domain's name is stored in one form, and may be left out when the object is named after it.
import type { RawObject, Resource } from "../../../kube/object.ts";
import { defineRule } from "../../../rules/define.ts";
import { fieldsOf, isFields, textOf } from "../../../support/json.ts";
import { truncate } from "../../../support/text.ts";
import { normalize } from "../model/names.ts";
import { DOMAINS } from "../model/resources.ts";
import { specField, whenChanged } from "./shared/conditions.ts";
import { domain } from "./shared/samples.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export const domainDefaults = defineRule({
  name: "domain-defaults",
  match: [
    {
      // Untyped, because a mutator runs before the schema is checked.
      resource: DOMAINS as unknown as Resource,
      matchConditions: whenChanged([specField("domainName", '""')]),
    },
  ],
  probe: { object: domain("Defaults.Gatehouse-Probe.Invalid.") },

  mutate(object: RawObject, context) {
    const spec = object["spec"] ?? {};
    if (!isFields(spec)) return;
    const written = spec["domainName"] || object.metadata?.name;
    if (typeof written !== "string") return;

    const domainName = normalize(written);
    if (domainName === spec["domainName"]) return;
    object["spec"] = { ...spec, domainName };
    if (!spec["domainName"]) return;
    keepLastAppliedTrue(object, written, domainName);
    const [from, to] = [written, domainName].map((name) => JSON.stringify(truncate(name, 260)));
    context.warn(`spec.domainName ${from} is stored as ${to}. Write it that way, or GitOps tools will show drift.`);
  },
});

/** Server-side apply takes over from client-side apply only where this record matches what is stored. */
function keepLastAppliedTrue(object: RawObject, written: string, stored: string): void {
  const annotations = fieldsOf(object.metadata?.annotations);
  const field = (name: string) => `"domainName":${JSON.stringify(name)}`;
  const record = textOf(annotations[LAST_APPLIED]);
  if (record) annotations[LAST_APPLIED] = record.replace(field(written), () => field(stored));
}
