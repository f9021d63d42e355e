// Kubernetes' Pod Security Standards, as the API server of 1.34 enforces them.
import { definePodRule, MOST_VIOLATIONS, z, type Violation } from "../../../api.ts";
import { allOf, every, everyContainer } from "../shared/cel.ts";
import { BARE_POD } from "../shared/probe.ts";
import { partsOf, type Control } from "./pod-security/control.ts";
import { controlsAt, standardVersion } from "./pod-security/versions.ts";

export const CONTROLS = { baseline: controlsAt("baseline"), restricted: controlsAt("restricted") };

const schema = z.strictObject({
  level: z.enum(["baseline", "restricted"]).default("baseline"),
  version: standardVersion.default("latest"),
  /** Safe only if every node honours `hostUsers: false`, which is why 1.34 has it behind a feature gate. */
  userNamespaces: z.boolean().default(false),
});

export const podSecurity = definePodRule({
  name: "pod-security",
  severity: "high",
  category: "Pod Security",
  optIn: true,
  codes: CONTROLS.restricted.map(({ code }) => code),
  options: schema,

  validate(pod, { options: { level, version, userNamespaces } }) {
    const parts = partsOf(pod);
    const inUserNamespace = userNamespaces && pod.spec.hostUsers === false;
    const violations: Violation[] = [];
    const isFull = () => violations.length > MOST_VIOLATIONS;
    for (const { code, message, check, sparesUserNamespaces } of controlsAt(level, version)) {
      if (inUserNamespace && sparesUserNamespaces) continue;
      check(parts, (field, value, remedy) => {
        if (!isFull()) violations.push({ code, field, value, message, remedy });
      });
      if (isFull()) break;
    }
    return violations;
  },

  skipIf({ options: { level, version, userNamespaces } }) {
    const about = (part: keyof Control["holds"]) =>
      allOf(
        ...controlsAt(level, version).map(({ holds: { [part]: condition }, sparesUserNamespaces }) =>
          condition && userNamespaces && sparesUserNamespaces
            ? `(${condition} || !object.spec.?hostUsers.orValue(true))`
            : condition,
        ),
      );
    return allOf(about("pod"), every("object.spec.volumes", "v", about("volume")), everyContainer(about("container")));
  },

  probe: { object: BARE_POD, options: { level: "restricted", version: "latest", userNamespaces: false } },
});
