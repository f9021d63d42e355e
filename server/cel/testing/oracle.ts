// Asks a real API server whether it gives expressions the values that we do.
import { randomUUID } from "node:crypto";
import { expect, vi } from "vitest";
import { CelError, kubernetes } from "../cel.ts";
import { POD } from "./expressions.ts";
import { literalOf } from "./literals.ts";

/** The API server returns 4,096 characters of warnings. */
const BATCH = 20;
const GROUP = "admissionregistration.k8s.io";

const environment = kubernetes.extend({ variables: { object: "dyn!", oldObject: "dyn!" } });

/** One line for each expression on which the two disagree, and how many of all have a value. */
export async function compareWithApiServer(plane, expressions: string[]) {
  const write = (name: string) =>
    plane.client.send({
      method: "POST",
      path: "/api/v1/namespaces/default/pods",
      query: { dryRun: "All" },
      body: { ...POD, apiVersion: "v1", kind: "Pod", metadata: { ...POD.metadata, name } },
    });
  const { body: object } = await write("sample");
  const cases = expressions.map((expression) => ({ expression, ...ourOutcome(expression, object) }));
  const run = randomUUID().slice(0, 4);
  const batches = Array.from({ length: Math.ceil(cases.length / BATCH) }, (_, index) => ({
    name: `p${run}${index}`,
    cases: cases.slice(index * BATCH, (index + 1) * BATCH),
  }));
  for (const batch of batches) await storePolicy(plane, batch.name, batch.cases.map(validationOf));

  const differences = [];
  for (const batch of batches) {
    const answered = vi.waitFor(
      async () => {
        const { warnings } = await write(batch.name);
        expect(warnings).toHaveLength(batch.cases.length);
        return warnings.map((warning) => warning.replace(/^.*?': \d+ /, ""));
      },
      { timeout: 600_000, interval: 200 },
    );
    const answers = await Promise.race([answered, plane.failed]);
    for (const [index, { expression, literal, error }] of batch.cases.entries()) {
      if (answers[index] === (literal === undefined ? "fails" : "agrees")) continue;
      differences.push(`${expression} is ${literal ?? error} here, but the API server ${answers[index]}`);
    }
  }
  return { differences, values: cases.filter(({ literal }) => literal !== undefined).length };
}

function ourOutcome(expression: string, object): { literal?: string; error?: string } {
  try {
    const value = environment.compile(expression).evaluate({ object, oldObject: null });
    return { literal: literalOf(value, (item) => `dyn(${item})`) };
  } catch (error) {
    if (error instanceof CelError) return { error: `an error (${error.reason.slice(0, 80)})` };
    throw error;
  }
}

/** It always warns. A `messageExpression` that fails, or does not compile, gives way to the `message`. */
function validationOf({ expression, literal }, index: number) {
  // The expression is repeated, since the API server flattens an optional of an optional that it reads from a variable.
  const isSame = literal?.includes('double("NaN")')
    ? `"%s".format([[v]]) == "%s".format([[${literal}]])`
    : `dyn(${expression}) == dyn(${literal}) && type(v) == type(${literal})`;
  const shown = `(type(v) == optional_type ? "an optional" : type(v) == double ? string(v) : type(v) == bytes ? "bytes" : "%s".format([[v]]))`;
  const verdict = `${literal === undefined ? "" : `${isSame} ? "agrees" : `}"gives " + ${shown}.find("^.{0,80}")`;
  return {
    expression: "false",
    message: `${index} fails`,
    messageExpression: `"${index} " + [dyn(${expression})].map(v, ${verdict})[0]`,
  };
}

/** Straight into etcd. Through the API, one bad expression would refuse its batch, as would a library new in this version. */
async function storePolicy({ etcdUrl }, name: string, validations) {
  const resourceRules = [
    { apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"], resourceNames: [name] },
  ];
  const objects = [
    ["validatingadmissionpolicies", "ValidatingAdmissionPolicy", { matchConstraints: { resourceRules }, validations }],
    [
      "validatingadmissionpolicybindings",
      "ValidatingAdmissionPolicyBinding",
      { policyName: name, validationActions: ["Warn"] },
    ],
  ] as const;
  for (const [plural, kind, spec] of objects) {
    const object = { apiVersion: `${GROUP}/v1`, kind, metadata: { name, uid: randomUUID(), generation: 1 }, spec };
    const [key, value] = [`/registry/${plural}/${name}`, JSON.stringify(object)].map((text) =>
      Buffer.from(text).toString("base64"),
    );
    const response = await fetch(`${etcdUrl}/v3/kv/put`, { method: "POST", body: JSON.stringify({ key, value }) });
    expect(response.status, await response.text()).toBe(200);
  }
}
