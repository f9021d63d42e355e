// `validate.assert`. The tree is asserted of the whole request, and the rule's context is read as `$name`.
import { fieldsOf } from "../../../../support/json.ts";
import { fieldError } from "../../field-errors.ts";
import { failure, PASS, type CompileBody } from "../body.ts";
import type { Call } from "../call.ts";
import type { Scope } from "../scope.ts";
import { compileAssertion } from "./tree.ts";

const MOST_SHOWN = 10;

export const compileAssert: CompileBody = ({ validate }, rule, { errors, reads }) => {
  const at = [...rule, "validate", "assert"];
  const assertion = compileAssertion(validate?.assert, at, errors);
  const readsLabels = JSON.stringify(validate?.assert).includes("namespaceLabels");
  if (readsLabels) reads.uses.namespace ??= fieldError(at, "").field;

  function run(call: Call, scope: Scope) {
    const namespaceLabels = readsLabels ? namespaceLabelsOf(call) : {};
    const faults = assertion({ ...subjectOf(call, scope), namespaceLabels }, scope);
    return faults.length === 0 ? PASS : failure(call, faults.slice(0, MOST_SHOWN).join("; "));
  }
  return [{ phase: "validate", allowsExisting: true, run }];
};

function subjectOf({ request }: Call, scope: Scope) {
  const { object = null, oldObject = null, roles = null, clusterRoles = null } = fieldsOf(scope.get("request"));
  return {
    object,
    oldObject,
    operation: request.operation,
    admissionOperation: true,
    admissionInfo: { roles, clusterRoles, admissionUserInfo: request.userInfo ?? {} },
    requestResource: request.resource ?? null,
    resourceKind: { ...request.kind, subResource: request.subResource ?? "" },
  };
}

function namespaceLabelsOf(call: Call) {
  const name = call.request.namespace;
  return (name && call.ask(["namespace", name], (world) => world.namespace(name), 0)?.metadata?.labels) || {};
}
