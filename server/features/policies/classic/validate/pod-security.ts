// `validate.podSecurity`, by the controls of the library's rule.
import type { Pod } from "../../../../api.ts";
import { CelError } from "../../../../cel/cel.ts";
import { customTemplateOf } from "../../../../engine/custom-template.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { fieldsOf, listOf, valueAt, type Fields } from "../../../../support/json.ts";
import { didYouMean } from "../../../../support/text.ts";
import { partsOf, type Control } from "../../../library/rules/pod-security/control.ts";
import { controlsAt, LATEST_MINOR, type Level } from "../../../library/rules/pod-security/versions.ts";
import { fieldError, type FieldError } from "../../field-errors.ts";
import type { Judgement } from "../../policy.ts";
import { failure, PASS, UNMATCHED, type CompileBody } from "../body.ts";
import type { Call } from "../call.ts";
import { fitsAny } from "../match.ts";
import type { PodSecurityExclusion } from "../schema.ts";
import { templatePathOf } from "../template.ts";

export const CODES = new Map([
  ["HostProcess", "host-process"],
  ["Host Namespaces", "host-namespaces"],
  ["Privileged Containers", "privileged"],
  ["Capabilities", "capabilities"],
  ["HostPath Volumes", "host-path-volumes"],
  ["Host Ports", "host-ports"],
  ["AppArmor", "apparmor"],
  ["SELinux", "selinux"],
  ["/proc Mount Type", "proc-mount"],
  ["Seccomp", "seccomp"],
  ["Sysctls", "sysctls"],
  ["Volume Types", "volume-types"],
  ["Privilege Escalation", "privilege-escalation"],
  ["Running as Non-root", "run-as-non-root"],
  ["Running as Non-root user", "run-as-user"],
]);

interface Breach {
  code: string;
  field: string;
  value: unknown;
  remedy: string;
}

export function exclusionErrors(exclusions: readonly PodSecurityExclusion[] | undefined, at: Path): FieldError[] {
  return (exclusions ?? []).flatMap(({ controlName }, index) => {
    const remedy = didYouMean(controlName, [...CODES.keys()]);
    return CODES.has(controlName) ? [] : fieldError([...at, index, "controlName"], "There is no such control.", remedy);
  });
}

const minorOf = (version: string) => (version === "latest" ? LATEST_MINOR : Number(version.slice("v1.".length)));

export function controlsOf({
  level,
  version = "latest",
}: {
  level: Level | "privileged";
  version?: string;
}): Control[] {
  if (level === "privileged") return [];
  const isOnProbes = ({ code }: Control) => code === "host-probes";
  const ofVersion = controlsAt(level, `v1.${Math.min(minorOf(version), LATEST_MINOR)}`);
  // Kyverno checks the hosts of probes at every version.
  return [...ofVersion.filter((one) => !isOnProbes(one)), ...controlsAt(level).filter(isOnProbes)];
}

export const compilePodSecurity: CompileBody = ({ validate: { podSecurity } = {} }, rule, { errors }) => {
  if (!podSecurity) return [];
  const { level, version = "latest", exclude = [] } = podSecurity;
  const at = [...rule, "validate", "podSecurity"];
  if (minorOf(version) > LATEST_MINOR)
    errors.push(fieldError([...at, "version"], "It is too new.", `Write up to v1.${LATEST_MINOR}.`));
  errors.push(...exclusionErrors(exclude, [...at, "exclude"]));
  const controls = controlsOf(podSecurity);

  function run(call: Call): Judgement {
    if (call.request.operation === "DELETE") return UNMATCHED;
    const path = templatePathOf(call.object);
    if (!path) throw new CelError(`podSecurity cannot judge a ${call.object.kind}`);
    const { metadata, spec } = fieldsOf(valueAt(call.object, path));
    const pod = { metadata: fieldsOf(metadata), spec: withoutNullItems(fieldsOf(spec)) } as unknown as Pod;
    const without = (exclusions: readonly PodSecurityExclusion[], all: Breach[]) => {
      call.meter.charge(10 * exclusions.length * all.length);
      return exclusions.reduce((left, one) => leftBy(one, left, pod, call), all);
    };

    const prefix = (call.template ?? path).map((key) => `${key}.`).join("");
    let breaches: Breach[];
    try {
      breaches = breachesOf(pod, controls, call);
    } catch (error) {
      // No API server has checked the types in a manifest.
      const { malformed } = error instanceof TypeError ? customTemplateOf(pod, []) : {};
      throw malformed ? new CelError(`${prefix}${malformed.field}: ${malformed.message} ${malformed.remedy}`) : error;
    }
    const found = without(exclude, breaches);
    if (found.length === 0) return PASS;
    const { exceptions = [] } = call;
    const left = without(
      exceptions.flatMap((one) => one.podSecurity),
      found,
    );
    if (left.length === 0) return { result: "skip", exceptions: exceptions.map(({ name }) => name) };
    const shown = left.slice(0, MOST_SHOWN).map(({ field, remedy }) => `${prefix}${field}: ${remedy}`);
    return failure(
      call,
      `Validation rule '${call.rule}' failed. It violates PodSecurity "${level}:${version}": ${shown.join(" ")}`,
    );
  }

  return [{ phase: "validate", allowsExisting: true, ignoresDeletions: true, takesExclusions: true, run }];
};

const MOST_SHOWN = 20;

/** A manifest's list may hold null, which the API server would read as an empty item. */
function withoutNullItems(spec: Fields): Fields {
  const lists = Object.entries(spec).filter(([, list]) => Array.isArray(list) && list.includes(null));
  if (lists.length === 0) return spec;
  return { ...spec, ...Object.fromEntries(lists.map(([key, list]) => [key, listOf(list).map(fieldsOf)])) };
}

function breachesOf(pod: Pod, controls: readonly Control[], { meter }: Call): Breach[] {
  const parts = partsOf(pod);
  meter.charge(controls.length * (parts.owners.length + (pod.spec.volumes?.length ?? 0)));
  const breaches: Breach[] = [];
  for (const { code, check } of controls) {
    // Kyverno does not take a port on the node's network for a host port, unless the API server has written it so.
    const seen = code === "host-ports" ? { ...parts, spec: { containers: pod.spec.containers } } : parts;
    check(seen, (field, value, remedy) => breaches.push({ code, field, value, remedy }));
  }
  // In Kyverno a hostPath breaks both controls, and each must be excluded.
  const hostPaths = controls.some(({ code }) => code === "volume-types")
    ? breaches.filter(({ code }) => code === "host-path-volumes")
    : [];
  return [...breaches, ...hostPaths.map((breach) => ({ ...breach, code: "volume-types", value: undefined }))];
}

/**
 * An exclusion with `images` is for those containers' fields. One without is for the Pod's own, and as in Kyverno for
 * what one container leaves unset.
 */
function leftBy(exclusion: PodSecurityExclusion, breaches: Breach[], pod: Pod, call: Call): Breach[] {
  const { images = [] } = exclusion;
  const named = breaches.filter((breach) => names(exclusion, breach, call));
  const unset = named.find(({ field, value }) => field.startsWith("spec.containers[") && value === undefined);
  const excused = new Set(
    named.filter((breach) => {
      const [, list, index] = /^spec\.(\w*[cC]ontainers)\[(\d+)\]/.exec(breach.field) ?? [];
      if (images.length === 0) return !list || breach === unset;
      const image = list && (pod.spec[list as "containers"][Number(index)]?.image ?? "");
      return image !== undefined && fitsAny(images, image, call);
    }),
  );
  return breaches.filter((breach) => !excused.has(breach));
}

function names(
  { controlName, restrictedField, values = [] }: PodSecurityExclusion,
  breach: Breach,
  call: Call,
): boolean {
  if (CODES.get(controlName) !== breach.code) return false;
  const field = breach.field
    .replace(/\[\d+\]$/, "")
    .replace(/\[\d+\]/g, "[*]")
    .replace(/seccompProfile$/, "$&.type");
  const value = String((breach.value as string | undefined) ?? "");
  return (
    (!restrictedField || restrictedField === field) &&
    (values.length === 0 || value === "" || fitsAny(values, value, call))
  );
}
