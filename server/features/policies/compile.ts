// The way in: from a policy's object to its rules. It is pure, and throws for no input.
import { apiVersionOf, isKind, splitApiVersion, type RawObject, type Resource } from "../../kube/object.ts";
import { didYouMean } from "../../support/text.ts";
import { withImages } from "../signatures/policies/judge.ts";
import { exceptionErrors } from "./cel/exceptions.ts";
import { CEL_LANGUAGES } from "./cel/languages.ts";
import { exceptionErrors as classicExceptionErrors } from "./classic/exceptions.ts";
import { CLASSIC_LANGUAGES } from "./classic/languages.ts";
import { fieldError, type FieldError } from "./field-errors.ts";
import { withGlobalContext } from "./global-context.ts";
import { headingOf } from "./heading.ts";
import { CLASSIC_EXCEPTIONS, EXCEPTION_KINDS } from "./kinds.ts";
import { sizeErrors } from "./limits.ts";
import type { CompileOptions, Policy } from "./policy.ts";
import { noReads } from "./world.ts";

const LANGUAGES = [...CLASSIC_LANGUAGES, ...CEL_LANGUAGES];

export function compilePolicy(object: RawObject, options: CompileOptions): Policy {
  const { kind = "", metadata: { name = "", namespace } = {} } = object;
  const language = LANGUAGES.find(({ resource }) => isKind(object, resource));
  const identity = { kind, name, ...(language?.resource.namespaced && { namespace: namespace || "default" }) };
  const nothing = { ...identity, rules: [], background: [], reads: noReads(), unserved: [] };
  if (!language) return { ...nothing, errors: [unknownKind(object)] };

  const errors = envelopeErrors(object, language.resource);
  const compiled = language.compile(object, { ...options, namespace: identity.namespace, errors });
  const policy = {
    ...identity,
    ...compiled,
    heading: headingOf(object, identity.namespace),
    rules: compiled.rules.filter(({ background }) => !background),
    background: compiled.rules.flatMap(({ background, ...rule }) => (background ? { ...rule, background } : [])),
  };
  return withImages(withGlobalContext(policy, options));
}

/** What is wrong with a PolicyException. */
export function checkException(object: RawObject): FieldError[] {
  const kind = EXCEPTION_KINDS.find((one) => isKind(object, one));
  if (!kind) return [unknownKind(object)];
  const errors = envelopeErrors(object, kind);
  if (errors.length > 0) return errors;
  return kind === CLASSIC_EXCEPTIONS ? classicExceptionErrors(object) : exceptionErrors(object);
}

function unknownKind({ apiVersion, kind }: RawObject): FieldError {
  const kinds = LANGUAGES.map(({ resource }) => resource.kind).join(", ");
  return fieldError(["kind"], `Gatehouse does not run a ${kind} of ${apiVersion}.`, `It runs ${kinds}.`);
}

const TOP_FIELDS = ["apiVersion", "kind", "metadata", "spec", "status"];

function envelopeErrors(object: RawObject, resource: Resource): FieldError[] {
  const { version } = splitApiVersion(object.apiVersion ?? "");
  const errors = Object.keys(object)
    .filter((key) => !TOP_FIELDS.includes(key))
    .map((key) => fieldError([key], `unknown field "${key}".`, didYouMean(key, TOP_FIELDS)));
  if (!resource.versions.includes(version)) {
    errors.push(fieldError(["apiVersion"], `This kind has no version ${version}.`, `Use ${apiVersionOf(resource)}.`));
  }
  if (!object.metadata?.name && !object.metadata?.generateName) {
    errors.push(fieldError(["metadata", "name"], "It is missing.", "Add it."));
  }
  return [...errors, ...sizeErrors(object)];
}
