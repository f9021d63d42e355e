// A test's values and user, as the request and the variables of a classic policy.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { RawObject } from "../../../kube/object.ts";
import { fieldsOf, mergedFields, type Fields } from "../../../support/json.ts";
import { serviceAccountOf } from "../classic/built-ins.ts";
import type { World } from "../world.ts";
import type { Suite } from "./suite.ts";

/** `a.b: 1` is `{a: {b: 1}}`. A part in double quotes may hold dots. */
function nested(values: Fields = {}): Fields {
  return Object.entries(values).reduce<Fields>((all, [path, value]) => {
    const keys = (path.match(/"[^"]*"|[^.]+/g) ?? []).map((key) => key.replace(/^"(.*)"$/s, "$1"));
    return mergedFields(all, fieldsOf(keys.reduceRight((inner, key) => ({ [key]: inner }), value)));
  }, {});
}

/** `created` is the request to create the resource. The values may make it another operation, and change its objects. */
export function withValues(policy: string, created: AdmissionRequest, suite: Suite): [AdmissionRequest, World] {
  const { values, userInfo, hasCluster } = suite;
  const written = created.object as RawObject;
  const own = values.policies.filter(({ name }) => name === policy);
  const ofResource = own.flatMap(({ resources }) => resources).filter(({ name }) => name === written.metadata?.name);
  const given = nested(Object.assign({}, values.globalValues, ...ofResource.map((one) => one.values)) as Fields);
  const { object, oldObject, operation = "CREATE", ...ofRequest } = fieldsOf(given["request"]);

  const request = {
    ...created,
    operation: operation === "UPDATE" || operation === "DELETE" ? operation : "CREATE",
    object: operation === "DELETE" ? null : mergedFields(written, fieldsOf(object)),
    oldObject: operation === "UPDATE" || operation === "DELETE" ? mergedFields(written, fieldsOf(oldObject)) : null,
  } as AdmissionRequest;

  // Kyverno's CLI gives a rule no more of the request than this.
  const builtIn = {
    request: {
      namespace: written.metadata?.namespace ?? "",
      ...(operation !== request.operation && { operation }),
      ...userInfo,
    },
    ...(userInfo?.userInfo?.username && serviceAccountOf(userInfo.userInfo.username)),
  };
  const stray = oldObject !== undefined && !request.oldObject ? { oldObject } : {};
  const ofPolicy = mergedFields(builtIn, { ...given, request: { ...ofRequest, ...stray } });

  const valuesOf: World["values"] = (rule) => {
    const found = own.flatMap(({ rules }) => rules).find(({ name }) => isRuleNamed(name, rule));
    const lists = Object.entries(found?.foreachValues ?? {});
    const ofElement = (index: number) =>
      nested(Object.fromEntries(lists.map(([path, list]) => [path, list[index] ?? list[0]])));
    const variables = [nested(found?.values), ofElement(0)].reduce(mergedFields, ofPolicy);
    return { variables, ofElement, standsIn: (entry) => !hasCluster || Object.hasOwn(variables, entry) };
  };
  return [request, { ...suite.world, values: valuesOf }];
}

/** A name also stands for the rules that autogen makes of that rule. */
export const isRuleNamed = (name: string, rule: string) =>
  ["", "autogen-", "autogen-cronjob-"].some((prefix) => (prefix ? (prefix + name).slice(0, 63) : name) === rule);
