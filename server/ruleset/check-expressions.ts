// Finds at load the mistakes in a rule's CEL that would otherwise show only when the API server refused its entry.
import type { RuleDescription } from "../engine/active-rule.ts";
import { programOf } from "../engine/match-conditions.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { fieldsOf, listOf } from "../support/json.ts";
import { didYouMean } from "../support/text.ts";

const words = (text: string) => text.split(/\s+/);

const VARIABLES = ["object", "oldObject", "request", "authorizer"];

/** Types, and the namespaces of functions. */
const OTHER_NAMES = words(
  "bool bytes double int list map null_type string type uint google optional sets strings ip format",
);

/** The macros whose first arguments name variables. */
const MACROS = words(
  "all exists exists_one existsOne filter map optMap optFlatMap sortBy transformList transformMap transformMapEntry",
);

/** CEL's own functions, and those that Kubernetes 1.34 adds. */
const FUNCTIONS = [
  ...MACROS,
  ...words(`has size type dyn bool bytes double duration int string timestamp uint contains startsWith endsWith matches
    getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds
    of ofNonZeroValue none hasValue value or orValue first last unwrap unwrapOpt
    charAt format indexOf join lastIndexOf lowerAscii quote replace split substring trim upperAscii find findAll
    equivalent intersects isSorted sum min max distinct flatten range reverse slice sort
    url isURL getScheme getHost getHostname getPort getEscapedPath getQuery
    quantity isQuantity isInteger asInteger asApproximateFloat sign add sub isLessThan isGreaterThan compareTo
    ip isIP isCanonical family isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast
    cidr isCIDR containsIP containsCIDR masked prefixLength semver isSemver major minor patch
    named validate dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix
    dns1035LabelPrefix labelValue uri uuid byte date datetime
    path group serviceAccount resource subresource namespace name fieldSelector labelSelector check allowed reason
    errored error`),
];

export function checkExpressions({ name, matchConditions, variants }: RuleDescription): void {
  const check = (what: string, expression: string) => {
    try {
      checkNames(programOf(expression).ast, VARIABLES);
    } catch (error) {
      throw new UsageError(`rule "${name}": cannot parse its ${what}: ${messageOf(error)}`);
    }
  };
  for (const condition of matchConditions) check(`condition "${condition.name}"`, condition.expression);
  for (const { skipIf } of variants) if (skipIf !== undefined) check("skipIf", skipIf);
}

function checkNames(node: unknown, variables: readonly string[]): void {
  if (Array.isArray(node)) return node.forEach((child) => checkNames(child, variables));
  const { op, args } = fieldsOf(node);
  if (op === undefined || op === "value") return;
  if (op === "id") {
    const name = String(args);
    if (variables.includes(name) || OTHER_NAMES.includes(name)) return;
    throw new Error(`there is no variable "${name}". ${didYouMean(name, variables)}`);
  }
  if (op !== "call" && op !== "rcall") return checkNames(args, variables);

  const [name, ...operands] = listOf(args) as [string, ...unknown[]];
  if (!FUNCTIONS.includes(name)) throw new Error(`there is no function "${name}". ${didYouMean(name, FUNCTIONS)}`);
  const declared = MACROS.includes(name) ? listOf(operands.at(-1)).slice(0, -1).map(fieldsOf) : [];
  checkNames(operands, [
    ...variables,
    ...declared.filter((one) => one["op"] === "id").map((one) => String(one["args"])),
  ]);
}
