// One operation on one resource, as a condition sees it.
import type { V1LabelSelector } from "@kubernetes/client-node";
import { atom, type Formula } from "../../../cel/formulas/formula.ts";
import { ANY, isWildcard } from "../../../entries/wildcard.ts";
import type { Operation } from "../../../kube/admission-review.ts";
import { NAME_LABEL } from "../../../kube/matching.ts";
import { requirementsOf } from "../../../kube/selectors.ts";
import type { Match } from "../../../rules/rule.ts";
import { isOneOf } from "./compare.ts";
import { at, hasValue, orElse } from "./fields.ts";
import { fieldShape, REQUEST, shapeOf } from "./shapes.ts";
import { and, bind, constant, just, lacking, not, only, or, present, term, UNKNOWN, type Value } from "./values.ts";

export interface Write extends Pick<Match, "resource" | "subresource"> {
  operation: Operation;
  /** Undefined where the operation has none. */
  object?: Value;
  oldObject?: Value;
  request: Value;
  isOfNamespace: Value;
  /** False for a Namespace. */
  isNamespaced: Value;
  /** The strings by which it is matched. Each is empty if there is none. */
  parts: Record<"group" | "plural" | "subresource" | "name" | "namespace", Value>;
}

/** The ways in which a rule has nothing to say of a write. */
export interface Outcomes {
  /** Its match leaves the write out. */
  unmatched(): Formula;
  /** A precondition or an exception does. */
  leftOut(): Formula;
  /** The write passes its validation. */
  complies(): Formula;
}

export interface WriteOptions {
  isValidated: boolean;
  /** Set if the rule would be called again after another webhook has changed the object. */
  mayChange: boolean;
}

export function writeOf(match: Match, operation: Operation, { isValidated, mayChange }: WriteOptions): Write {
  const { resource, subresource = "" } = match;
  const shape = shapeOf(match, isValidated);
  const sent = just(term("request", 1, REQUEST));
  const field = (name: string) => {
    if (name === "operation") return bind(constant(operation), present);
    return fieldShape(REQUEST, name) ? at(sent, name) : lacking(`request.${name}`);
  };
  const textAt = (name: string) => orElse(field(name), constant(""));
  const ofResource = (name: string, known: string) =>
    isWildcard(match) ? just(term(`request.resource.${name}`, 3, "string")) : constant(known);
  const parts = {
    group: ofResource("group", resource.group),
    plural: ofResource("resource", resource.plural),
    subresource: subresource === ANY ? textAt("subResource") : constant(subresource),
    name: textAt("name"),
    namespace: textAt("namespace"),
  };
  const isOfNamespace = and(isOneOf(parts.group, [""]), isOneOf(parts.plural, ["namespaces"]));
  return {
    resource,
    subresource: match.subresource,
    parts,
    isOfNamespace,
    isNamespaced: isWildcard(match)
      ? not(or(isOneOf(parts.namespace, [""]), isOfNamespace))
      : constant(resource.namespaced),
    operation,
    object: operation === "DELETE" ? undefined : mayChange ? UNKNOWN : just(term("object", 1, shape)),
    oldObject:
      operation === "UPDATE" ? just(term("oldObject", 1, shape)) : operation === "DELETE" ? stored(shape) : undefined,
    request: just({ kind: "record", field }),
  };
}

/** The API server may find no object to delete. */
const stored = (shape: ReturnType<typeof shapeOf>) =>
  only(atom("oldObject != null", 2), just(term("oldObject", 1, shape)));

export const isNamespaces = ({ resource }: Match) => resource.group === "" && resource.plural === "namespaces";

/** `labelAt` gives an optional. */
export function selects(selector: V1LabelSelector = {}, labelAt: (key: string) => Value): Value {
  return and(
    ...requirementsOf(selector).map(({ key, operator, values = [] }) => {
      const label = labelAt(key);
      const isMet = operator.endsWith("In") ? isOneOf(orElse(label, constant(null)), values) : hasValue(label);
      return operator === "In" || operator === "Exists" ? isMet : not(isMet);
    }),
  );
}

export const labelsOf = (object: Value) => (key: string) => at(object, "metadata", "labels", key);

/** A condition is not given the Namespace, so only the label that holds its name is known. */
export const namespaceLabelsOf = (write: Write) => (key: string) =>
  key === NAME_LABEL ? at(write.request, "namespace") : UNKNOWN;
