// A rule with every ordinary bug, each set off by a ConfigMap's `bug` key, and two sound rules beside it.
import { defineRule, kinds } from "gatehouse";

const hoard: unknown[] = [];

const BUGS: Record<string, () => unknown> = {
  timer: () => new Promise(() => setTimeout(() => JSON.parse("timer"))),
  rejection: () => new Promise(() => void Promise.reject(new Error("nobody awaited this"))),
  exit: () => process.exit(1),
  heap: () => {
    for (;;) hoard.push({ padding: Array.from({ length: 100 }, Math.random) });
  },
  buffers: () => {
    for (;;) hoard.push(Buffer.alloc(2 ** 20, 1));
  },
  leak: () => new Promise(() => setInterval(() => hoard.push(Buffer.alloc(2 ** 24, 1)), 5)),
  regex: () => /^(a+)+$/.test(`${"a".repeat(50)}!`),
  loop: () => {
    for (;;);
  },
  "loop-after-await": async () => {
    for (;;) await Promise.resolve();
  },
  "loop-after-answer": () => void setTimeout(BUGS["loop"] as () => void),
  slow: () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150),
};

const flag = (field: string) => [{ code: "forbidden", field, message: "Not allowed.", remedy: "Remove it." }];
const probe = { object: { apiVersion: "v1", kind: "ConfigMap", data: { forbidden: "yes", other: "yes" } } };

export default [
  defineRule({
    name: "buggy",
    match: [kinds.ConfigMap],
    async validate({ data = {} }) {
      await BUGS[data["bug"] ?? ""]?.();
      return data["forbidden"] ? flag("data.forbidden") : [];
    },
    probe,
  }),
  defineRule({
    name: "neighbour",
    match: [kinds.ConfigMap],
    validate: ({ data = {} }) => (data["other"] ? flag("data.other") : []),
    probe,
  }),
  defineRule({
    name: "accounts",
    match: [kinds.ServiceAccount],
    validate: ({ automountServiceAccountToken }) =>
      automountServiceAccountToken ? flag("automountServiceAccountToken") : [],
    probe: { object: { apiVersion: "v1", kind: "ServiceAccount", automountServiceAccountToken: true } },
  }),
];
