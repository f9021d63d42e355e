// Mutating loops, run here and by Kyverno's CLI.
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { applyWithKyverno, numbered } from "../../../../../test/policies/kyverno-cli.ts";
import { probeRequest } from "../../../../entries/evidence.ts";
import { kinds } from "../../../../kube/kinds.ts";
import { stateOf } from "../../../../rules/state.ts";
import { compilePolicy } from "../../compile.ts";
import { worldAmong } from "../../offline/world.ts";
import { POD } from "../../testing/objects.ts";
import { KYVERNO, policyOf } from "../testing/oracle.ts";

const LOOPS = parse(`
merge-keeps-order:
  - list: request.object.spec.containers
    patchStrategicMerge: { spec: { containers: [{ name: "{{ element.name }}", workingDir: "/{{ elementIndex }}" }] } }
merge-ascending:
  - list: request.object.spec.containers
    order: Ascending
    context: [{ name: owner, variable: { jmesPath: element.name } }]
    patchStrategicMerge: { spec: { containers: [{ name: "{{ owner }}", tty: true }] } }
remove-descending:
  - list: request.object.spec.containers[0].args
    order: Descending
    patchesJson6902: "- { op: remove, path: '/spec/containers/0/args/{{ elementIndex }}' }"
nested:
  - list: request.object.spec.containers
    foreach:
      - list: element.args[]
        preconditions: { all: [{ key: "{{ element }}", operator: NotEquals, value: a }] }
        patchesJson6902: |-
          - op: replace
            path: /spec/containers/{{ elementIndex0 }}/args/{{ elementIndex1 }}
            value: {{ element0.name }}-{{ element }}
second-sees-first:
  - list: request.object.spec.containers
    patchesJson6902: "- { op: add, path: /spec/names/-, value: '{{ element.name }}' }"
  - list: request.object.spec.names
    patchStrategicMerge: { metadata: { labels: { "{{ element }}": seen } } }
copy-and-move:
  - list: request.object.spec.tolerations
    patchesJson6902: |-
      - { op: test, path: /spec/tolerations/0/key, value: spot }
      - { op: copy, from: /spec/tolerations/0, path: /spec/tolerations/- }
      - { op: move, from: /spec/containers/1, path: /spec/containers/0 }
absent-list:
  - list: request.object.spec.initContainers[]
    patchStrategicMerge: { spec: { hostname: never } }
`);

describe.skipIf(!KYVERNO)("foreach", { timeout: 60_000 }, () => {
  test("gives Kyverno's objects, and skips where nothing changes", async () => {
    const names = Object.keys(LOOPS);
    const objects = numbered(names.map((name) => ({ ...POD, metadata: { ...POD.metadata, name } })));
    const rules = names.map((name) => {
      return { name, match: { resources: { kinds: ["Pod"], names: [name] } }, mutate: { foreach: LOOPS[name] } };
    });
    const policy = policyOf("loops", rules);
    const answers = await applyWithKyverno(KYVERNO, [policy], objects);

    const served = [kinds.Pod];
    const compiled = compilePolicy(policy, { served });
    expect(compiled.errors).toEqual([]);
    for (const [index, object] of objects.entries()) {
      const request = probeRequest({ resource: kinds.Pod, operation: "CREATE", object });
      const judgement = await compiled.rules[index].judge(request, worldAmong([stateOf([])], served));
      const expected =
        names[index] === "absent-list" ? { result: "skip" } : { result: "pass", patched: answers[index].patched };
      expect(judgement, names[index]).toEqual(expected);
    }
  });
});
