// Kubernetes' CEL. Extend `kubernetes` with variables and libraries, compile once, and evaluate for each write:
//
//   const program = kubernetes.extend({ variables: { object: "dyn" } }).compile("object.spec.replicas > 1");
//   program.evaluate({ object });
import { Environment } from "./environment.ts";
import { authorizer } from "./libraries/authorizer.ts";
import { formats } from "./libraries/formats.ts";
import { listExtensions, lists, sets } from "./libraries/lists.ts";
import { network } from "./libraries/network.ts";
import { optionals } from "./libraries/optionals.ts";
import { earlyFormat } from "./libraries/printf.ts";
import { quantities } from "./libraries/quantity.ts";
import { regex } from "./libraries/regex.ts";
import { versions } from "./libraries/semver.ts";
import { standard } from "./libraries/standard.ts";
import { strings } from "./libraries/strings.ts";
import { urls } from "./libraries/urls.ts";

/** What kube-apiserver 1.34 has in every expression. It declares no variable. */
export const kubernetes = new Environment({
  libraries: [
    standard,
    optionals,
    strings,
    lists,
    listExtensions,
    sets,
    earlyFormat,
    regex,
    urls,
    network,
    quantities,
    versions,
    formats,
    authorizer,
  ],
});

export type { Uses } from "./check/checker.ts";
export type { Declared } from "./check/types.ts";
export type { Environment, Program } from "./environment.ts";
export { CelError, CostError, Pending } from "./errors.ts";
export {
  type AccessAnswer,
  type AccessQuestion,
  type Authorize,
  AUTHORIZER_VARIABLES,
  authorizerVariables,
} from "./libraries/authorizer.ts";
export { extensions } from "./libraries/extensions.ts";
export { mutation } from "./libraries/mutation.ts";
export type { Implementation, Library } from "./library.ts";
export { REQUEST } from "./request.ts";
export { Evaluation, type SharedValues } from "./run/evaluation.ts";
export { parse } from "./syntax/parser.ts";
export { childrenOf, dottedName, type Node, type NodeOf } from "./syntax/tree.ts";
export { LazyFields } from "./values/lazy.ts";
export { double, type Int } from "./values/numbers.ts";
export { Duration, Timestamp } from "./values/time.ts";
export { type Fields, Opaque, Optional, Struct, typeOf, type Value } from "./values/value.ts";
