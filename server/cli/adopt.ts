import { stringify } from "yaml";
import type { Dispute } from "../features/hostnames/adopt/disputes.ts";
import { planAdoption, type Proposal } from "../features/hostnames/adopt/plan.ts";
import { surveyHosts } from "../features/hostnames/adopt/survey.ts";
import { DOMAINS } from "../features/hostnames/model/resources.ts";
import { readState } from "../features/hostnames/sources.ts";
import { connect } from "../kube/client.ts";
import { apiVersionOf } from "../kube/object.ts";
import { formatJson, printable } from "../support/text.ts";
import { finish } from "./finish.ts";
import { configFor, type ConfigFlags } from "./installed-config.ts";

export interface AdoptFlags extends ConfigFlags {
  output: "yaml" | "json";
}

export async function run(flags: AdoptFlags): Promise<void> {
  const config = await configFor(flags);
  const client = await connect(flags);
  const state = await readState(client);
  const { proposals, disputes } = planAdoption(await surveyHosts(client, config), state, config);
  const domains = proposals.map(domainFor);
  const settled = disputes.length === 0;
  if (flags.output === "json") return finish(formatJson({ domains, conflicts: disputes }), settled);

  // Standard output holds only what kubectl can apply. It reads YAML 1.1, where a namespace named `no` needs quotes.
  for (const line of disputes.flatMap(describe)) console.error(printable(line));
  console.error(`Domains to create: ${domains.length}. Conflicts to settle: ${disputes.length}.`);
  await finish(domains.map((domain) => `---\n${stringify(domain, { compat: "yaml-1.1" })}`).join(""), settled);
}

function domainFor({ namespace, name }: Proposal) {
  const type = { apiVersion: apiVersionOf(DOMAINS), kind: DOMAINS.kind };
  return { ...type, metadata: { name, namespace }, spec: { domainName: name } };
}

function describe({ name, reason, message, remedy, objects }: Dispute): string[] {
  return [
    `conflict: ${name || "a pattern"}: ${message} ${remedy} [${reason}]`,
    ...objects.map((object) => `  ${object.kind} ${object.namespace}/${object.name} serves ${object.hostname}`),
  ];
}
