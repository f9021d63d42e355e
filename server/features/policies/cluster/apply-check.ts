// The rule that checks a policy when it is applied. It never sees a deletion.
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../../config/schema.ts";
import type { ActiveRule } from "../../../engine/active-rule.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { Discovery } from "../../../kube/discovery.ts";
import { kinds } from "../../../kube/kinds.ts";
import type { RawObject } from "../../../kube/object.ts";
import { activateCompiled, type CompiledRule } from "../../../ruleset/revision.ts";
import { backgroundAuthorErrors } from "../../generation/check.ts";
import { checkException } from "../compile.ts";
import type { FieldError } from "../field-errors.ts";
import { compileEntry } from "../global-context.ts";
import { AUTOGEN_ANNOTATION, EXCEPTION_KINDS, GLOBAL_ENTRIES, POLICY_EXCEPTIONS, POLICY_KINDS } from "../kinds.ts";
import { prepare } from "./prepare.ts";
import { pastQuota } from "./quota.ts";
import { toStored, type StoredPolicies } from "./stored.ts";
import { authorErrors } from "./tenants/author.ts";
import { inTermsOf } from "./tenants/errors.ts";
import type { Turns } from "./tenants/turns.ts";
import { objectsIn } from "./wanted.ts";
import type { Context } from "./world.ts";

export const APPLY_CHECK = "valid-policy";

const AUTOGEN = `metadata.?annotations[?"${AUTOGEN_ANNOTATION}"]`;

/** So that a policy's finalizers and labels can be changed in an outage. */
const CHANGES_SPEC = {
  name: "gatehouse.dev/changes-spec",
  expression: `request.operation == "CREATE" || object.?spec != oldObject.?spec || object.${AUTOGEN} != oldObject.${AUTOGEN}`,
};

const meaningOf = ({ spec, metadata }: RawObject) => [spec, metadata?.annotations?.[AUTOGEN_ANNOTATION]];

interface Surroundings {
  client: KubeClient;
  config: Config;
  api: Discovery;
  stored: StoredPolicies;
  turns: Turns;
}

export function applyCheck({ client, config, api, stored, turns }: Surroundings): ActiveRule[] {
  async function errorsOf(object: RawObject, context: Context): Promise<FieldError[]> {
    const { kind, namespace, user, signal } = context;
    const isException = kind === POLICY_EXCEPTIONS.kind;
    if (isException && !config.policies.exceptionNamespaces.includes(namespace)) {
      context.warn(
        `This PolicyException excuses nothing: ${namespace} is not among the Config's policies.exceptionNamespaces.`,
      );
      return [];
    }
    if (isException) return checkException(object);
    if (kind === GLOBAL_ENTRIES.kind) return compileEntry(object, { served: api.kinds }).errors;

    const applied = toStored(object);
    const others = stored.policiesIn(namespace).filter(({ id }) => id !== applied.id);
    const tooMuch = pastQuota([...others, applied], namespace).get(applied.id);
    if (tooMuch) return [tooMuch];

    if (namespace && !(await turns.waitFor(`checks ${namespace}`, signal))) signal.throwIfAborted();
    const policy = prepare(object, api, config, { globalEntries: objectsIn(stored.globalEntries) });
    for (const note of policy.notes) context.warn(note);
    if (policy.errors.length > 0) return policy.errors;
    const ofWrites =
      namespace && policy.rules.length > 0 ? await authorErrors(client, object, policy, user, signal) : [];
    return [...ofWrites.map(inTermsOf(policy)), ...(await backgroundAuthorErrors(client, policy, user, signal))];
  }

  const rule: CompiledRule = {
    name: APPLY_CHECK,
    mode: config.policies.mode === "audit" ? "warn" : "enforce",
    match: [...POLICY_KINDS, ...EXCEPTION_KINDS, GLOBAL_ENTRIES].map((resource) => ({
      resource,
      matchConditions: [CHANGES_SPEC],
    })),
    // Held here, so that no tenant's policy is what starts this cache.
    lookups: [kinds.Namespace],
    ratchet: false,
    audit: false,
    excusable: false,
    async validate(object, context) {
      if (context.oldObject && isDeepStrictEqual(meaningOf(object), meaningOf(context.oldObject))) return [];
      const errors = await errorsOf(object, context);
      return errors.map(({ field, cause, remedy }) => ({ code: "invalid", field, message: cause, remedy }));
    },
  };
  // No override may switch off the check of a tenant's rights.
  return activateCompiled(rule, { ...config, rules: {}, overrides: [] }, { conditions: "advisory" });
}
