import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../../../test/config.ts";
import { isAtOrBelow, parseHost } from "../model/names.ts";
import { fromFixtures } from "../sources.ts";
import { planAdoption } from "./plan.ts";

const config = parseConfig({ platformNamespaces: ["platform"] });

/** Each line is "namespace hostname [kind]". */
function servedBy(lines) {
  return lines.map((line, index) => {
    const [namespace, hostname, kind = "HTTPRoute"] = line.split(" ");
    const host = parseHost(hostname, kind === "Ingress" ? "one" : "many");
    return { ...host, namespace, hostname, kind, objectName: `object-${index}` };
  });
}

function plan(lines, state = fromFixtures([])) {
  const { proposals, disputes } = planAdoption(servedBy(lines), state, config);
  return [
    ...proposals.map(({ namespace, name }) => `${namespace} ${name}`),
    ...disputes.map(
      ({ reason, name, objects }) =>
        `${reason} ${name} ${[...new Set(objects.map((it) => it.namespace))].toSorted((a, b) => a.localeCompare(b)).join()}`,
    ),
  ];
}

test.each([
  ["takes no more than it needs", ["a www.shop.x.com"], ["a www.shop.x.com"]],
  ["leaves the zone above its hosts", ["a 1.x.com", "a 2.x.com"], ["a 1.x.com", "a 2.x.com"]],
  ["leaves any other name above them", ["a 1.shop.x.com", "a *.2.shop.x.com"], ["a 1.shop.x.com", "a 2.shop.x.com"]],
  ["lets a served name cover those below it", ["a 1.x.com", "a x.com", "a _2.x.com"], ["a x.com"]],
  ["takes no zone for a name that nobody can claim", ["a _1.x.com"], ["unclaimable _1.x.com a"]],
  ["stops below another's host", ["a 1.x.com", "a 2.x.com", "b 3.x.com"], ["a 1.x.com", "a 2.x.com", "b 3.x.com"]],
  ["stops below a public suffix", ["a x.co.uk", "a y.co.uk"], ["a x.co.uk", "a y.co.uk"]],
  ["stops below a private suffix", ["a x.github.io", "a y.github.io"], ["a x.github.io", "a y.github.io"]],
  ["leaves the platform its routes", ["a 1.x.com", "a 2.x.com", "platform cd.x.com"], ["a 1.x.com", "a 2.x.com"]],
  ["lets tenants use the platform's listeners", ["a 1.x.com", "platform 1.x.com Gateway"], ["a 1.x.com"]],
  ["does so with an XListenerSet too", ["a 1.x.com", "platform 1.x.com XListenerSet"], ["a 1.x.com"]],
  ["keeps a pattern apart", ["a ~x", "a 1.x.com", "b 1.x.com"], ["unclaimable  a", "shared 1.x.com a,b"]],
  ["gives an exempt namespace nothing", ["kube-system 1.x.com"], []],
  ["lists a shared host", ["a 1.x.com", "b 1.x.com", "b 2.x.com"], ["b 2.x.com", "shared 1.x.com a,b"]],
  ["lists a shared host once", ["a s.x.com", "a 1.s.x.com", "b 1.s.x.com"], ["shared 1.s.x.com a,b"]],
  ["lists a wildcard over others", ["a *.x.com", "b 1.x.com", "c 2.x.com"], ["wildcard x.com a,b,c"]],
  ["knows how far an Ingress wildcard goes", ["a *.x.com Ingress", "b 1.2.x.com"], ["b 1.2.x.com", "nested x.com a"]],
  ["lists a name above another's", ["a x.com", "b 1.x.com"], ["b 1.x.com", "nested x.com a"]],
  ["lists what nobody can claim", ["a localhost", "a ~^x.+ Ingress"], ["unclaimable  a", "unclaimable localhost a"]],
])("adopt %s", (_, lines, expected) => {
  expect(plan(lines)).toEqual(expected);
});

test("adopt respects the Domains that are there", () => {
  const domain = (namespace, spec) => {
    return {
      apiVersion: "gatehouse.dev/v1alpha1",
      kind: "Domain",
      metadata: { namespace, name: spec.domainName },
      spec,
    };
  };
  const state = fromFixtures([
    domain("a", { domainName: "x.com", sharedWith: ["b"], delegateTo: ["c"] }),
    domain("e", { domainName: "y.com" }),
  ]);
  state.claims.delete("y.com");
  const lines = ["a 1.x.com", "b 2.x.com", "c 3.x.com", "d 4.x.com", "e 1.y.com"];
  expect(plan(lines, state)).toEqual(["c 3.x.com", "not-ready 1.y.com e", "taken 4.x.com d"]);
});

test("every host is covered or listed, and each Domain is for a served name and covers no other's host", () => {
  const labels = fc.array(fc.constantFrom("p", "q", "r"), { maxLength: 3 });
  const line = fc
    .tuple(fc.constantFrom("a", "b", "c"), fc.constantFrom("", "", "", "*."), labels, fc.constantFrom("x.com", "y.com"))
    .map(([namespace, star, below, root]) => `${namespace} ${star}${[...below, root].join(".")}`);
  const property = fc.property(fc.array(line, { maxLength: 8 }), (lines) => {
    const served = servedBy(lines);
    const { proposals, disputes } = planAdoption(served, fromFixtures([]), config);
    const listed = disputes.flatMap(({ objects }) => objects.map(({ name }) => name));
    const isForeignIn = (name, namespace) =>
      served.some((host) => host.namespace !== namespace && isAtOrBelow(host.name, name));

    for (const host of served) {
      const covering = proposals.filter(({ name }) => isAtOrBelow(host.name, name));
      expect(covering.map(({ namespace }) => namespace)).toEqual(
        listed.includes(host.objectName) ? [] : [host.namespace],
      );
    }
    for (const { name, namespace } of proposals) {
      expect(served).toContainEqual(expect.objectContaining({ name, namespace }));
      expect(isForeignIn(name, namespace)).toBe(false);
    }
  });
  fc.assert(property, { seed: 500, numRuns: 1000 });
});
