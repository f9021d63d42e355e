// Seeded policies of every sort that a skip is made from, and objects of a kind with no schema that they turn on.
import type { Pick } from "../../../../../test/library/generate.ts";
import { resource } from "../../../../kube/object.ts";

export const WIDGETS = resource("example.com/v1", "Widget");

const TEXTS = ["x", "x", "y", "xy", "", "*", "x*", "5", "0", "5m", "1Gi", "1024Mi", "2h", "true", "X"];
const SCALARS = [...TEXTS, 0, 5, 7, true, false];
export const NAMES = ["shop", "shop-2", "bank"];

const some = (pick: Pick, make, counts = [1, 1, 2]) => Array.from({ length: pick(counts) }, make);
const oneOf = (pick: Pick, ...makers) => makers[pick([...makers.keys()])]();
const maybe = (pick: Pick, make) => (pick([true, false, false]) ? make() : undefined);

/** `a` and `b` are mostly scalars, `s` a list of those, `m` a map, and `l` a list of maps. */
function fields(pick: Pick, depth) {
  const scalar = () => pick(SCALARS);
  const makers = {
    a: scalar,
    b: scalar,
    s: () => some(pick, scalar, [0, 1, 1, 2]),
    ...(depth > 0 && {
      m: () => fields(pick, depth - 1),
      l: () => some(pick, () => fields(pick, depth - 1), [0, 1, 1, 2]),
    }),
  };
  const odd = () => pick([null, 1.5, [], {}, [["x"]], [null], "x", "x".repeat(300)]);
  const entries = Object.entries(makers).map(([key, make]) => [
    key,
    oneOf(
      pick,
      ...Array(7).fill(make),
      odd,
      () => undefined,
      () => undefined,
    ),
  ]);
  return Object.fromEntries(entries);
}

export function widget(pick: Pick) {
  const labels =
    maybe(pick, () => ({})) ??
    Object.fromEntries(some(pick, () => [pick(["app", "a.io/x", "a.io/y"]), pick(["x", "y", "", "5"])]));
  const metadata = {
    name: pick(NAMES),
    namespace: pick(NAMES),
    labels: pick([labels, labels, undefined]),
    annotations: maybe(pick, () => labels),
  };
  return JSON.parse(JSON.stringify({ apiVersion: "example.com/v1", kind: "Widget", metadata, spec: fields(pick, 2) }));
}

const LEAVES = [
  ...SCALARS,
  null,
  "?*",
  "!x",
  "x | y",
  "!x & !y",
  "*y",
  "?",
  ">0",
  "<=5",
  "<1Gi",
  ">=1h",
  "1-6",
  "1!-6",
  "!*",
  "!5",
];

function pattern(pick: Pick, depth) {
  const leaf = () => pick([...LEAVES, "{{ request.object.spec.b }}", "{{ limit }}"]);
  const makers = {
    a: leaf,
    b: leaf,
    s: () => pick([leaf(), [leaf()]]),
    ...(depth > 0 && { m: () => pattern(pick, depth - 1), l: () => [pattern(pick, depth - 1)] }),
  };
  return Object.fromEntries(
    some(pick, () => {
      const key = pick(Object.keys(makers));
      const anchor = pick([undefined, undefined, "=", "=", "", "<", "X", key === "l" ? "^" : ""]);
      return [anchor === undefined ? key : `${anchor}(${key})`, makers[key]()];
    }, [1, 2, 2, 3]),
  );
}

function wholePattern(pick: Pick) {
  const key = pick(["app", "a.io/*", "=(a.io/*)", "(a.io/?)", "X(a.io/*)", "<(a*)"]);
  return oneOf(
    pick,
    () => ({ spec: pattern(pick, 2) }),
    () => ({ spec: pattern(pick, 1) }),
    () => ({ metadata: { [pick(["labels", "=(labels)"])]: { [key]: pick(["x", "?*", "*", "!y", 5]) } } }),
  );
}

const QUERIES =
  `@.a;@.b;@.s;@.s[];@.s[0];@.m.a;@.l[].a;@.l[].s[];@.l[?a].b;@.l[?a=='x'];@.l[?a > \`0\`].a;@.l[0].a;@.[a, b];@.[l, m.l][].a;@.keys(@)
@.l[].keys(@)[];@.m.values(@);length(@.s);@.l[?!b] | length(@);contains(@.s, 'x');contains(@.a, 'x');@.s[].to_upper(@);@.a && @.b;to_array(@.a)
regex_match('^x', @.a);starts_with(@.a, 'x');@.l[].l[].s[] | length(@);@.a == @.b;@.m;pattern_match('x*', @.b)`.split(
    /[;\n]/,
  );

const OPERATORS =
  "Equals NotEquals AnyIn AnyIn AllIn AnyNotIn AnyNotIn AllNotIn In NotIn GreaterThan LessThanOrEquals".split(" ");

function conditions(pick: Pick, root) {
  const variable = () =>
    `{{ ${pick(QUERIES).replaceAll("@.", `${root}.`)}${pick(["", "", " || ''", " || `[]`", " || 'x'", " || `0`"])} }}`;
  const fixed = () =>
    oneOf(
      pick,
      () => pick([...SCALARS, "1-6", "?*", '["x"]']),
      () => some(pick, () => pick(SCALARS), [0, 1, 2, 3]),
    );
  const other = () =>
    pick([
      "{{ request.operation }}",
      "{{ request.namespace }}",
      "{{ limit }}",
      "x{{ request.name }}",
      "{{ request.oldObject.spec.a || '' }}",
    ]);
  const condition = () => {
    const [key, value] = oneOf(
      pick,
      () => [variable(), fixed()],
      () => [variable(), fixed()],
      () => [fixed(), variable()],
      () => [variable(), variable()],
      () => [other(), pick(["CREATE", "shop*", fixed()])],
    );
    return { key, operator: pick(OPERATORS), value };
  };
  const list = () => some(pick, condition);
  return oneOf(
    pick,
    list,
    () => ({ any: list() }),
    () => ({ all: list() }),
    () => ({ any: list(), all: list() }),
  );
}

function selector(pick: Pick, key, values) {
  const operator = pick(["In", "NotIn", "Exists", "DoesNotExist"]);
  const requirement = { key, operator, values: operator.endsWith("In") ? some(pick, () => pick(values)) : undefined };
  return pick([{ matchLabels: { [key]: pick(values) } }, { matchExpressions: [requirement] }]);
}

const namespaceSelector = (pick: Pick) => selector(pick, pick(["kubernetes.io/metadata.name", "tier"]), NAMES);

function filter(pick: Pick) {
  const resources = oneOf(
    pick,
    () => ({ names: some(pick, () => pick([...NAMES, "shop*"])) }),
    () => ({ namespaces: some(pick, () => pick([...NAMES, "shop-?"])) }),
    () => ({ operations: [pick(["CREATE", "UPDATE", "DELETE"])] }),
    () => ({ selector: selector(pick, "app", ["x", "y"]) }),
    () => ({ annotations: { [pick(["app", "a.io/*"])]: pick(["x", "?*"]) } }),
    () => ({ namespaceSelector: namespaceSelector(pick) }),
    () => ({}),
  );
  const subjects = maybe(pick, () => [{ kind: pick(["User", "Group"]), name: pick(["ann", "b*", "system:*", "dev"]) }]);
  return { resources: { kinds: [pick(["Widget", "Widget", "*", "example.com/v1/W*"])], ...resources }, subjects };
}

function validate(pick: Pick) {
  const loop = (root, depth) => ({
    list: root + pick([".l", ".l[]", ".s", ".m", ".l[?a]", ".[l, m.l][]"]),
    preconditions: maybe(pick, () => conditions(pick, "element")),
    elementScope: maybe(pick, () => pick([true, false])),
    ...oneOf(
      pick,
      () => ({ pattern: pattern(pick, 1) }),
      () => ({ deny: { conditions: conditions(pick, "element") } }),
      () => (depth > 0 ? { foreach: [loop("element", 0)] } : { deny: {} }),
    ),
  });
  return oneOf(
    pick,
    () => ({ pattern: wholePattern(pick) }),
    () => ({ pattern: wholePattern(pick) }),
    () => ({ anyPattern: [wholePattern(pick), wholePattern(pick)] }),
    () => ({ deny: { conditions: conditions(pick, "request.object.spec") } }),
    () => ({ deny: { conditions: conditions(pick, "request.object.spec") } }),
    () => ({ foreach: [loop("request.object.spec", 1)] }),
    () => ({ cel: { variables: variables(pick), expressions: [{ expression: test(pick, "object.spec", 2, true) }] } }),
  );
}

function classic(pick: Pick, name) {
  const match = () => ({ [pick(["any", "all"])]: some(pick, () => filter(pick)) });
  const limit = pick([
    { value: "x" },
    { jmesPath: "request.object.spec.a" },
    { jmesPath: "request.object.spec.m.b", default: "y" },
  ]);
  const rule = {
    name: "it",
    match: maybe(pick, match) ?? { any: [{ resources: { kinds: ["Widget"] } }] },
    exclude: maybe(pick, match),
    context: [{ name: "limit", variable: limit }],
    preconditions: maybe(pick, () => conditions(pick, "request.object.spec")),
    validate: validate(pick),
  };
  const overrides = maybe(pick, () => [{ action: "Audit", namespaces: [pick(["shop*", "bank"])] }]);
  const spec = { validationFailureAction: "Enforce", validationFailureActionOverrides: overrides, rules: [rule] };
  const exception = {
    exceptions: [{ policyName: name, ruleNames: ["it"] }],
    match: match(),
    conditions: maybe(pick, () => ({ all: [{ key: 1, operator: "Equals", value: 2 }] })),
  };
  return [
    ["kyverno.io/v1", "ClusterPolicy", spec],
    ["kyverno.io/v2", "PolicyException", exception],
  ];
}

const TESTS =
  `has(@.a);has(@.m.a);has(@.?m.a);@.a == 'x';@.a != @.b;@.?a.orValue(0) > 0;@.?m.a.hasValue();@.a;!@.?b.orValue(false);@.a in ['x', 'y']
'x' in @.s;'a' in @.m;@.a in @.m;size(@.s) > 0;@.?l.orValue([]) == [];@.m == {};@.s[0] == 'x';@.s[?1].orValue('') != 'x';@.a.startsWith('x');@.a.contains(@.b)
@.?a.orValue('').matches('^x.?$');@.a.lowerAscii().endsWith('x');@.a.split('')[0] == 'x';int(@.a) + 1 <= 6;string(@.a) == '5';@.a + @.b == 'xy'
quantity(@.a).isLessThan(quantity('1Gi'));duration(@.a) > duration('1h');@.s.exists_one(i, i == 'x');@.l.filter(i, has(i.a)).size() == 1;@.m.all(k, k != 'a')
@.l.map(i, i.a).exists(i, i == 'x');(@.s + @.?m.?s.orValue([])).all(i, i != 'y');sets.contains(['x', 'y'], @.s);@.?a.or(@.?b).orValue('x') == 'x';@.s == @.m.s
@.?a.optMap(i, i == 'x').orValue(true);@.a * @.b < 30;@.a == null;@.a.charAt(0) == 'x';object.metadata.?labels[?'a.io/x'].orValue('') == 'x'
request.namespace == 'shop';request.operation != 'UPDATE' || object.spec.?a.orValue('') == oldObject.spec.?a.orValue('');'dev' in request.userInfo.groups`.split(
    /[;\n]/,
  );

function test(pick: Pick, root, depth, hasVariables = false): string {
  const inner = (within = root) => test(pick, within, depth - 1, hasVariables);
  const simple = () => pick(hasVariables ? [...TESTS, "variables.it", "!variables.it"] : TESTS).replaceAll("@", root);
  const list = () => root + pick([".l", ".?l.orValue([])"]);
  if (depth === 0) return simple();
  return oneOf(
    pick,
    simple,
    () => `(${inner()} ${pick(["&&", "||", "||", "=="])} (${inner()}))`.replace(/^\((.*) == \(/, "(($1) == ("),
    () => `!(${inner()})`,
    () => `(${inner()} ? ${inner()} : ${inner()})`,
    () => `${list()}.${pick(["all", "all", "exists"])}(e${depth}, ${inner(pick([`e${depth}`, `e${depth}`, root]))})`,
  );
}

const variables = (pick: Pick) => [{ name: "it", expression: test(pick, "object.spec", 1) }];

function inCel(pick: Pick, name) {
  const rule = (more = {}) => ({
    apiGroups: ["example.com"],
    apiVersions: ["v1"],
    operations: ["*"],
    resources: [pick(["widgets", "widgets", "*"])],
    ...more,
  });
  const matchConditions = () => [{ name: "it", expression: test(pick, "object.spec", 0) }];
  const spec = {
    matchConstraints: {
      resourceRules: [rule({ resourceNames: maybe(pick, () => NAMES.slice(1)) })],
      excludeResourceRules: maybe(pick, () => [
        rule({ resourceNames: [pick(NAMES)], operations: [pick(["*", "UPDATE"])] }),
      ]),
      objectSelector: maybe(pick, () => selector(pick, "app", ["x", "y"])),
      namespaceSelector: maybe(pick, () => namespaceSelector(pick)),
    },
    matchConditions: maybe(pick, matchConditions),
    variables: variables(pick),
    validations: some(pick, () => ({ expression: test(pick, "object.spec", 2, true) })),
  };
  const exception = {
    policyRefs: [{ kind: "ValidatingPolicy", name }],
    matchConditions: matchConditions(),
    images: maybe(pick, () => ["x"]),
  };
  return [
    ["policies.kyverno.io/v1", "ValidatingPolicy", spec],
    ["policies.kyverno.io/v1", "PolicyException", exception],
  ];
}

export function generatedPolicy(pick: Pick, index) {
  const name = `policy-${index}`;
  const [object, exception] = pick([0, 0, 1]) ? inCel(pick, name) : classic(pick, name);
  const objectOf = ([apiVersion, kind, spec]) =>
    JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name }, spec }));
  return { object: objectOf(object), exceptions: maybe(pick, () => [objectOf(exception)]) ?? [] };
}
