// Kubernetes' Pod Security Standards, as the API server of 1.34 enforces them.
import { definePodRule, MOST_VIOLATIONS, z, type Violation } from "../../../api.ts";
import { allOf, every, everyContainer } from "../shared/cel.ts";
import { BARE_POD } from "../shared/probe.ts";
import { BASELINE } from "./pod-security/baseline.ts";
import { partsOf, type Control } from "./pod-security/control.ts";
import { RESTRICTED } from "./pod-security/restricted.ts";

export const CONTROLS = {
  baseline: BASELINE,
  // A restricted control takes the place of the baseline one with its code.
  restricted: [...BASELINE.filter(({ code }) => !RESTRICTED.some((other) => other.code === code)), ...RESTRICTED],
};

const schema = z.strictObject({
  level: z.enum(["baseline", "restricted"]).default("baseline"),
  /** Safe only if every node honours `hostUsers: false`, which is why 1.34 has it behind a feature gate. */
  userNamespaces: z.boolean().default(false),
});

export const podSecurity = definePodRule({
  name: "pod-security",
  optIn: true,
  codes: CONTROLS.restricted.map(({ code }) => code),
  options: schema,

  validate(pod, { options: { level, userNamespaces } }) {
    const parts = partsOf(pod);
    const inUserNamespace = userNamespaces && pod.spec.hostUsers === false;
    const violations: Violation[] = [];
    const isFull = () => violations.length > MOST_VIOLATIONS;
    for (const { code, message, check, sparesUserNamespaces } of CONTROLS[level]) {
      if (inUserNamespace && sparesUserNamespaces) continue;
      check(parts, (field, value, remedy) => {
        if (!isFull()) violations.push({ code, field, value, message, remedy });
      });
      if (isFull()) break;
    }
    return violations;
  },

  skipIf({ options: { level, userNamespaces } }) {
    const about = (part: keyof Control["holds"]) =>
      allOf(
        ...CONTROLS[level].map(({ holds: { [part]: condition }, sparesUserNamespaces }) =>
          condition && userNamespaces && sparesUserNamespaces
            ? `(${condition} || !object.spec.?hostUsers.orValue(true))`
            : condition,
        ),
      );
    return allOf(about("pod"), every("object.spec.volumes", "v", about("volume")), everyContainer(about("container")));
  },

  probe: { object: BARE_POD, options: { level: "restricted", userNamespaces: false } },
});
