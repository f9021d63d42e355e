// A Domain names something that can be owned: no IP address, single label, public suffix, wildcard or URL.
import { defineRule } from "../../../rules/define.ts";
import { nameProblem } from "../model/claimable.ts";
import { DOMAINS } from "../model/resources.ts";
import { domain } from "./shared/samples.ts";

export const domainName = defineRule({
  name: "domain-name",
  severity: "low",
  category: "Hostnames",
  excusable: false,
  // The name cannot change, so an update has nothing to check.
  match: [{ resource: DOMAINS, operations: ["CREATE"] }],
  probe: { object: domain("co.uk") },

  validate({ spec }) {
    const field = "spec.domainName";
    if (!spec?.domainName) {
      return [{ code: "missing", field, message: "There is no name.", remedy: "Give one, such as shop.example.com." }];
    }
    const problem = nameProblem(spec.domainName);
    return problem ? [{ ...problem, field, value: spec.domainName }] : [];
  },
});
