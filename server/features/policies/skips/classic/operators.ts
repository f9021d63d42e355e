// Kyverno's operators. They follow `classic/conditions/`, for the operands whose meaning CEL can tell.
import { all, any } from "../../../../cel/formulas/formula.ts";
import { fieldOf } from "../../../../support/json.ts";
import { operatorOf } from "../../classic/conditions/operators.ts";
import { hasWildcard } from "../../classic/wildcard.ts";
import { equals, isAmong, isOneOf, isOrdered, textsIn, type Order } from "../compare.ts";
import { exists, forAll } from "../lists.ts";
import { fitsGlob, matches, textOf } from "../strings.ts";
import { and, bind, both, constant, fails, holds, just, not, only, scalar, textIn, truth } from "../values.ts";
import { typeOf, UNKNOWN, type Known, type Value } from "../values.ts";
import { byType, fixedIn, UNMETERED } from "./json.ts";
import { compareAmounts, isAmount } from "./scalars.ts";

type Operator = (key: Known, value: Known) => Value;

export function operate(name: string, key: Known, value: Known): Value {
  return both(byType(key, "list"), byType(value, "list"), (a, b) => {
    const [fixedKey, fixedValue] = [fixedIn(just(a)), fixedIn(just(b))];
    if (fixedKey && fixedValue) return constant(operatorOf(name)?.(fixedKey.json, fixedValue.json, UNMETERED));
    if (typeOf(a) === "null") return constant(false);
    return fieldOf(OPERATORS, name.toLowerCase())?.(a, b) ?? UNKNOWN;
  });
}

/** True only if the text cannot be read as a quantity or a duration. */
function isNoAmount(text: Known) {
  const written = textIn(text);
  if (written !== undefined) return holds(constant(!isAmount(written)));
  return any(holds(equals(text, scalar(""))), holds(matches(text, "[^-+.0-9eEhikKGmMnPsTuµμ]")));
}

function hasNoWildcard(text: Known) {
  const written = textIn(text);
  return fails(written === undefined ? matches(text, "[*?]") : constant(hasWildcard(written)));
}

/** Two strings of which only the key is a quantity are neither equal nor unequal. */
const equality =
  (wanted: boolean): Operator =>
  (key, value) => {
    const asWanted = (isEqual: Value) => (wanted ? isEqual : not(isEqual));
    const glob = textIn(value);
    if (typeOf(key) === "int" && glob !== undefined) return asWanted(compareAmounts(key, "==", glob));
    if (typeOf(key) === "int" || typeOf(key) === "string") {
      if (typeOf(value) !== typeOf(key) && (typeOf(value) === "int" || typeOf(value) === "string")) return UNKNOWN;
    }
    if (typeOf(key) !== "string" || typeOf(value) !== "string" || glob === "") return asWanted(equals(key, value));

    const isSame = equals(key, value);
    if (glob === undefined || isAmount(glob)) {
      return asWanted(truth(holds(isSame), all(fails(isSame), isNoAmount(key), hasNoWildcard(value))));
    }
    const fits = asWanted(fitsGlob(key, glob));
    return truth(wanted && !hasWildcard(glob) ? holds(fits) : all(holds(fits), isNoAmount(key)), fails(fits));
  };

const ordering =
  (order: Order): Operator =>
  (key, value) => {
    const bound = textIn(value);
    if (bound !== undefined) return key.kind === "term" ? compareAmounts(key, order, bound) : UNKNOWN;
    return isOrdered(key, order, value);
  };

/** Either may be a glob that the other fits. */
function eitherFits(a: Known, b: Known): Value {
  if (textIn(a) !== undefined && textIn(b) === undefined) return eitherFits(b, a);
  const glob = textIn(b);
  const fits = glob === undefined ? equals(a, b) : fitsGlob(a, glob);
  return truth(holds(fits), all(fails(fits), hasNoWildcard(a), glob === undefined ? hasNoWildcard(b) : all()));
}

const printed = (known: Known) => bind(byType(known), textOf);

function isInList(key: Known, list: Known): Value {
  return bind(printed(key), (text) => {
    if (textsIn(list)?.some(hasWildcard) !== false) {
      return exists(list, (item) => bind(printed(item), (other) => eitherFits(text, other)));
    }
    const isListed = isAmong(text, list);
    return truth(holds(isListed), all(fails(isListed), hasNoWildcard(text)));
  });
}

/** A string that is no range, no glob and no JSON. */
const WORD = /^([A-Za-z][-A-Za-z0-9_.:/]*)?$/;

function isInText(key: Known, text: Known, isOnlyKey: boolean): Value {
  const [, low, high] = /^(\d{1,15})-(\d{1,15})$/.exec(textIn(text) ?? "") ?? [];
  if (low && high) return and(isOrdered(key, ">=", scalar(Number(low))), isOrdered(key, "<=", scalar(Number(high))));
  const written = textIn(text);
  const isWord = and(
    written === undefined ? matches(text, WORD.source) : constant(WORD.test(written)),
    not(isOneOf(just(text), ["true", "false", "null"])),
  );
  return only(
    holds(isWord),
    bind(printed(key), (one) => (isOnlyKey ? equals(one, text) : eitherFits(one, text))),
  );
}

const membership =
  (quantifier: typeof exists, wanted: boolean): Operator =>
  (key, value) => {
    if (typeOf(value) !== "list" && typeOf(value) !== "string")
      return typeOf(value) === "null" ? constant(false) : UNKNOWN;
    const isOnlyKey = typeOf(key) !== "list";
    if (typeOf(key) === "map" || (!isOnlyKey && typeOf(value) === "string" && quantifier === forAll)) return UNKNOWN;
    const isAsWanted = (one: Known) => {
      const isIn = typeOf(value) === "list" ? isInList(one, value) : isInText(one, value, isOnlyKey);
      return wanted ? isIn : not(isIn);
    };
    return isOnlyKey ? isAsWanted(key) : quantifier(key, isAsWanted);
  };

/** The deprecated operators mean what the newer ones do, for one key and a list. */
const deprecated =
  (operator: Operator): Operator =>
  (key, value) =>
    typeOf(key) !== "list" && typeOf(value) === "list" ? operator(key, value) : UNKNOWN;

const OPERATORS: Record<string, Operator> = {
  equals: equality(true),
  equal: equality(true),
  notequals: equality(false),
  notequal: equality(false),
  anyin: membership(exists, true),
  allin: membership(forAll, true),
  anynotin: membership(exists, false),
  allnotin: membership(forAll, false),
  in: deprecated(membership(exists, true)),
  notin: deprecated(membership(exists, false)),
  greaterthan: ordering(">"),
  greaterthanorequals: ordering(">="),
  lessthan: ordering("<"),
  lessthanorequals: ordering("<="),
};
