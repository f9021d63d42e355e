// Queries, variables, operators and assertions, beside Kyverno's CLI.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CelError, Evaluation } from "../../../../cel/cel.ts";
import { compileAssertion } from "../assert/tree.ts";
import { compileConditions } from "../conditions/conditions.ts";
import { OPERATOR_NAMES } from "../conditions/operators.ts";
import { CERTIFICATE, REQUEST } from "../testing/certificates.ts";
import { KYVERNO, resultsOf, scopeOf, thingOf } from "../testing/oracle.ts";
import { A, QUERIES } from "../testing/queries.ts";
import { compileTemplate, compileText } from "../variables.ts";
import { compileQuery } from "./query.ts";

const context = [{ name: "a", variable: { jmesPath: "request.object.spec" } }];

function orError(run) {
  try {
    return run();
  } catch (error) {
    if (error instanceof CelError) return "error";
    throw error;
  }
}

const differences = (cases, ours, theirs) =>
  cases.flatMap((one, index) =>
    ours[index] === theirs[index] ? [] : `${JSON.stringify(one)}: ours ${ours[index]}, Kyverno's ${theirs[index]}`,
  );

describe.skipIf(!KYVERNO)("as in Kyverno", () => {
  /** The condition shows an error, which a message would hide. */
  async function compareTexts(pairs: [string, string][]) {
    const rules = pairs.map(([key, message]) => ({
      context,
      validate: {
        message,
        deny: {
          conditions: {
            any: [
              { key, operator: "Equals", value: 0 },
              { key: 1, operator: "Equals", value: 1 },
            ],
          },
        },
      },
    }));
    const [results] = await resultsOf(rules, [A]);
    const theirs = results.map(({ result, message }) => (result === "error" ? result : message));
    const ours = pairs.map(([key, message]) =>
      orError(() => {
        compileTemplate(key, [], []).resolve(scopeOf({ a: A }));
        return compileText(message, [], []).resolve(scopeOf({ a: A }));
      }),
    );
    expect(
      differences(
        pairs.map(([key]) => key),
        ours,
        theirs,
      ),
    ).toEqual([]);
  }

  test("a query gives the same value, or also fails", () =>
    compareTexts(QUERIES.map((query) => [`{{ a && (${query}) }}`, `={{ a && to_string([ ${query} ]) }}`])));

  test("variables are put into text in the same way", () =>
    compareTexts(
      [
        "{{a.s}}{{ a.i }} {{a.n}} {{a.t}} {{a.nums}} {{a.o.p}}",
        "{{ a.o.{{ a.e || 'p' }}.x }}",
        `{{ a."{{ a.e || 's' }}" }}`,
        `{{ a."{{ a.s }}" }}`,
        "{{ to_upper('<{{ a.s }}-{{ a.i }}-{{ a.n }}>') }}",
        '{{ length(`"{{ a.s }}"`) }}',
        "{{ to_upper('{{ to_lower('A{{ a.s }}') }}') }}",
        "\\{{ a.s }} {{ a.s }}",
        "{{- a.s }}",
        "{{ regex_replace_all('(x){1}', a.s, '${1}y') }}",
        "{ {{ a.s }} } {{ a.s",
      ].map((text) => [`=${text}`, `=${text}`]),
    ));

  test("a certificate and a request have the same fields", async () => {
    const pems = [CERTIFICATE, REQUEST];
    const results = await resultsOf(
      [{ validate: { message: "={{ x509_decode(request.object.spec) }}", deny: {} } }],
      pems,
    );
    for (const [index, pem] of pems.entries()) {
      const ours = compileQuery("x509_decode(@)").search(pem, new Evaluation());
      expect(Object.keys(ours).length).toBeGreaterThan(12);
      expect(JSON.parse(results[index][0].message.slice(1))).toMatchObject(ours);
    }
  });

  // prettier-ignore
  const OPERANDS = [
    null, true, false, "true", 0, 1, 1.5, 60, 3600, 1_000_000, "", "0", "1", "1.0", "1.5", "60", "1e3", "1000", "1k", "1000m", "1Gi", "1024Mi",
    "1m", "60s", "1h", "a", "b", "a*", "*", "?", "1.2.3", "1.10.0", "1-60", "1m-2h", "1Mi-1Gi", "-5-5", "1!-60", '["a","1"]', '["a*"]', "[1]",
    [], ["a"], ["a", "b"], ["a*"], ["ab", "1"], ["1", "100"], [1], [1, 60], [1_000_000], [true], [null], ["1Gi"], [["a"]], {}, { a: 1 }, [{ a: 1 }],
  ];

  test("each operator gives the same answer", { timeout: 600_000 }, async () => {
    const all = OPERANDS.flatMap((key) => OPERANDS.map((value) => ({ key, value })));
    const length = process.env.ALL_OPERANDS ? all.length : 200;
    const [pairs] = fc.sample(fc.shuffledSubarray(all, { minLength: length, maxLength: length }), {
      seed: 1,
      numRuns: 1,
    });
    const conditionsOf = (operator) => [
      { key: "{{ request.object.spec.key }}", operator, value: "{{ request.object.spec.value }}" },
    ];
    // Kyverno's deprecated operators crash on a list of keys that are not strings.
    const isDeprecated = (name) => /^(Not)?In$/.test(name);
    const isSafe = ({ key }) => !Array.isArray(key) || key.every((item) => typeof item === "string");
    const found = [];
    for (const deprecated of [false, true]) {
      const names = OPERATOR_NAMES.filter((name) => isDeprecated(name) === deprecated);
      const specs = deprecated ? pairs.filter(isSafe) : pairs;
      const results = await resultsOf(
        names.map((name) => ({ validate: { deny: { conditions: conditionsOf(name) } } })),
        specs,
      );
      for (const [index, name] of names.entries()) {
        const conditions = compileConditions(conditionsOf(name), [], []);
        const ours = specs.map((spec) =>
          conditions.evaluate(scopeOf({ request: { object: { spec } } })).holds ? "fail" : "pass",
        );
        found.push(
          ...differences(
            specs.map(({ key, value }) => [key, name, value]),
            ours,
            results.map((row) => row[index].result),
          ),
        );
      }
    }
    expect(found).toEqual([]);
  });

  test("an assertion has the same result", async () => {
    const holds = (query, value = true) => ({ [`(${query})`]: value });
    // prettier-ignore
    const trees = [
      { s: "x" }, { s: "y" }, { s: 1 }, { i: 3 }, { i: "3" }, { z: 1 }, { z: null }, { n: null }, { n: 1 }, { s: null }, { n: {} }, { s: {} }, { n: { x: 1 } },
      { s: { x: 1 } }, { nums: { x: 1 } }, { nums: [3, 1.5, 2] }, { nums: [3] }, { n: [] }, { s: [] }, { o: "x" }, { s: "($a.s)" }, { s: "($z)" }, { s: "\\x\\" }, { "\\s\\": "x" },
      { o: "({p: p})" }, { o: "({z: p})" }, { s: "($a.o)" }, { n: "($a.o)" }, { nums: "(@[:1])" }, { "~.nums": holds("@ > `1`") }, { "~.nums": holds("@ > `2`") },
      { "~.s": {} }, { "~.n": {} }, { "~.z": {} }, { "~.(z)": {} }, { "~k.o": holds("length($k)", 1) }, { "~k.people": holds("to_string($k) != 'x'") }, { "o->all": { p: holds("$all.q.y", 2) } },
      holds("z", null), holds("z.y", null), holds("z"), holds("z.[a]", null), holds("z | [@]", [null]), holds("z.to_string(@)", null), holds("i + `1`", 4), holds("i * i - `1`", 8), holds("`7` // `2`", 3),
      holds("s + s", null), holds("let $v = s in $v", "x"), holds("$.s", null), holds("'abc'[1:]", "bc"), holds("length('a\\\\b')", 3), holds("'a' < 'b'"), holds("length(z)", 0), holds("length(z)[]", null),
      holds("upper(s)", "X"), holds("to_upper(s)", "X"), holds("lower('A')", "a"), holds("trim_left(' a ')", "a "), holds("trim_right('ab', 'b')", "a"), holds("trim('xax', 'x')", "a"),
      holds("pad_left(s, `3`, '0')", "00x"), holds("pad_right(s, `2`)", "x "), holds("find_first('abab', 'b')", 1), holds("find_last('abab', 'b', `0`, `3`)", 1), holds("find_first(s, 'z')", null),
      holds("concat(s, s)", "xx"), { "~i.words": holds("at($a.words, $i) == @") }, holds("json_parse('[1]')", [1]), holds("wildcard('?', s)"), holds("zip(words, nums)[0]", ["b", 3]),
      holds("from_items([[s, i]]).x", 3), holds("length(group_by(people, &n))", 3), holds("items(o, 'k', 'v')[0].k", "p"), holds("split('a,b', ',')", ["a", "b"]), holds("sum(['1Gi', '1Gi'])", "2Gi"),
    ].map((spec) => ({ object: { spec } }));
    const [results] = await resultsOf(
      trees.map((assert) => ({ context, validate: { assert } })),
      [A],
    );
    const ours = trees.map((tree) =>
      orError(() =>
        compileAssertion(tree, [], [])({ object: thingOf(A) }, scopeOf({ a: A })).length > 0 ? "fail" : "pass",
      ),
    );
    expect(
      differences(
        trees,
        ours,
        results.map(({ result }) => result),
      ),
    ).toEqual([]);
  });
});
