// Every Pod, and so every workload's template, carries the listed labels.
import { definePodRule, z } from "../../../api.ts";
import { allOf, literal } from "../shared/cel.ts";
import { BARE_POD } from "../shared/probe.ts";

const LABEL_KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;

export const requiredLabels = definePodRule({
  name: "required-labels",
  severity: "low",
  category: "Workloads",
  optIn: true,
  codes: ["missing"],
  // What an old Pod lacks here gives a new image or a debug container no privilege.
  ratchet: true,
  readsLabels: true,
  options: z.strictObject({
    labels: z.array(z.string().regex(LABEL_KEY, "expected a label's key, such as team or example.com/owner")).min(1),
  }),

  validate({ metadata }, { options }) {
    const labels = metadata?.labels ?? {};
    return [...new Set(options.labels)]
      .filter((key) => !Object.hasOwn(labels, key) || !labels[key])
      .map((key) => ({
        code: "missing",
        field: `metadata.labels[${key}]`,
        message: `Every Pod needs the label ${key}.`,
        remedy: `Add "${key}: VALUE" to these labels.`,
      }));
  },

  skipIf: ({ options }) =>
    allOf(...options.labels.map((key) => `object.?metadata.?labels[?${literal(key)}].orValue("") != ""`)),

  probe: { object: BARE_POD, options: { labels: ["probe.invalid/required"] } },
});
