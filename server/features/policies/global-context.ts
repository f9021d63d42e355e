// GlobalContextEntry: data that the cluster's policies share. An entry is read through the world of the policy that names it.
import { z } from "zod";
import type { AdmissionRequest } from "../../kube/admission-review.ts";
import type { RawObject } from "../../kube/object.ts";
import { SECOND } from "../../support/time.ts";
import { filled } from "./cel/schemas.ts";
import { compileApiCall } from "./classic/api-call.ts";
import type { Compilation } from "./classic/body.ts";
import { Call } from "./classic/call.ts";
import { parseDuration, secondsOf } from "./classic/durations.ts";
import { compileProjection } from "./classic/projection.ts";
import { apiCallFields, fields, withOneTarget } from "./classic/schema.ts";
import { Scope } from "./classic/scope.ts";
import { describeError, fieldError, parseFields, type FieldError } from "./field-errors.ts";
import type { CompileOptions, Policy, PolicyRule } from "./policy.ts";
import { noReads, type Reads, type World } from "./world.ts";

const interval = z
  .string()
  .transform((text) => secondsOf(parseDuration(text) ?? 0n) * SECOND)
  .refine((ms) => ms > 0, "Write a duration such as 10m.");

const entrySpec = fields({
  kubernetesResource: fields({
    group: z.string().optional(),
    version: filled,
    resource: filled,
    namespace: z.string().default(""),
  }).optional(),
  apiCall: withOneTarget(
    fields({ ...apiCallFields, refreshInterval: interval.prefault("10m"), retryLimit: z.int().optional() }),
  ).optional(),
  projections: z.array(fields({ name: filled, jmesPath: filled })).default([]),
}).refine((spec) => !spec.kubernetesResource !== !spec.apiCall, "Give either a kubernetesResource or an apiCall.");

type EntrySpec = z.infer<typeof entrySpec>;

interface Entry {
  errors: FieldError[];
  reads: Reads;
  /** With no projection, all of its data. */
  read(world: World, projection: string, isLive: boolean): Promise<unknown>;
}

/** So that every policy shares an entry's last reply, until the entry changes. */
const compiled = new WeakMap<RawObject, Entry>();

export function compileEntry(object: RawObject, { served }: Pick<CompileOptions, "served">): Entry {
  const compilation: Compilation = { served, errors: [], warnings: [], reads: noReads() };
  const { errors, reads } = compilation;
  const spec = parseFields(entrySpec, object["spec"], ["spec"], errors);
  const load = spec && compileLoad(spec, compilation);
  const projections = new Map(
    spec?.projections.map(({ name, jmesPath }, index) => [
      name,
      compileProjection(jmesPath, ["spec", "projections", index], compilation),
    ]),
  );

  async function read(world: World, projection: string, isLive: boolean): Promise<unknown> {
    const project = projections.get(projection);
    if (projection && !project) throw new Error(`${object.metadata?.name} has no projection ${projection}`);
    const data = await load?.(world, isLive);
    return project ? project(data, outsideAnyWrite(world).scope) : data;
  }
  return { errors, reads, read };
}

type Load = (world: World, isLive: boolean) => unknown;

function compileLoad({ kubernetesResource, apiCall }: EntrySpec, compilation: Compilation): Load {
  if (!apiCall) {
    const { group, version, resource = "", namespace = "" } = kubernetesResource ?? {};
    const from = { apiVersion: [group, version].filter(Boolean).join("/"), resource, namespace };
    compilation.reads.lookups.push({ verb: "list", ...from, field: "spec.kubernetesResource" });
    return (world) => world.list(from);
  }

  const send = compileApiCall(apiCall, ["spec", "apiCall"], compilation);
  let last: { reply: Promise<unknown>; until: number } | undefined;
  return (world, isLive) => {
    if (last && !isLive && performance.now() < last.until) return last.reply;
    const { call, scope } = outsideAnyWrite(world);
    const reply = Promise.resolve().then(() => call.settle(() => send(call, scope)));
    last = { reply, until: performance.now() + apiCall.refreshInterval };
    // The next write asks again.
    reply.catch(() => (last = undefined));
    return reply;
  };
}

/** An entry is shared, so it sees none of the request that happens to read it first. */
function outsideAnyWrite(world: World) {
  const call = new Call({} as AdmissionRequest, world);
  return { call, scope: new Scope({}, call.meter) };
}

/** Gives the policy's rules the entries that they name, and takes over what those read and what is wrong with them. */
export function withGlobalContext(policy: Policy, { served, globalEntries = [] }: CompileOptions): Policy {
  if (policy.namespace) return policy;
  const [errors, warnings] = [[...policy.errors], [...(policy.warnings ?? [])]];

  /** It adds to `reads`. */
  function entriesFor(reads: Reads): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    for (const { name, path } of reads.entries ?? []) {
      const found = globalEntries.filter(({ metadata }) => name === undefined || metadata?.name === name);
      if (name && found.length === 0) warnings.push(fieldError(path, missing(name), "Create it."));
      for (const object of found) {
        const entry = compiled.get(object) ?? compileEntry(object, { served });
        compiled.set(object, entry);
        entries.set(object.metadata?.name ?? "", entry);
        const { field } = fieldError(path, "");
        reads.lookups.push(...entry.reads.lookups.map((lookup) => ({ ...lookup, field })));
        for (const method of ["http", "read"] as const) if (entry.reads.uses[method]) reads.uses[method] ??= field;
        const [fault] = entry.errors;
        if (name && fault) errors.push(fieldError(path, `GlobalContextEntry ${name}: ${describeError(fault)}`));
      }
    }
    return entries;
  }

  function given<Rule extends Pick<PolicyRule, "judge">>(rules: Rule[], reads: Reads, isLive: boolean): Rule[] {
    if (!reads.uses.globalContext) return rules;
    const entries = entriesFor(reads);
    const within = (world: World): World => ({
      ...world,
      globalContext(name, projection) {
        const entry = entries.get(name);
        if (!entry || entry.errors.length > 0) throw new Error(missing(name));
        return entry.read(world, projection, isLive);
      },
    });
    return rules.map((rule) => ({ ...rule, judge: (request, world) => rule.judge(request, within(world)) }));
  }

  const rules = given(policy.rules, policy.reads, false);
  // The controller changes and deletes objects by what it reads, so it takes no reply that was kept.
  const background = policy.background.flatMap((rule) => given([rule], rule.background.reads, true));
  return { ...policy, errors, warnings, rules, background };
}

const missing = (name: string) => `There is no valid GlobalContextEntry ${name}.`;
