import { expect, test } from "vitest";
import { ClaimIndex } from "../model/claim-index.ts";
import type { ClaimState } from "../model/domain.ts";
import { parseHost } from "../model/names.ts";
import { HostnameState } from "../model/state.ts";
import { UseIndex } from "../model/use-index.ts";
import { planFor, specFor } from "./plan.ts";
import { claimRecord, domainRecord } from "./records.ts";
import type { Proof } from "./snapshot.ts";

// Every row plans for NAME.
const [ABOVE, NAME, BELOW] = ["example.com", "shop.example.com", "api.shop.example.com"];

interface Options {
  sharedWith?: string[];
  delegateTo?: string[];
  /** Of its Ready condition. */
  reason?: string;
  day?: number;
  delegatedBy?: string;
}

function domain(namespace: string, domainName = NAME, { reason, day = 1, delegatedBy, ...terms }: Options = {}) {
  const name = `day-${day}`;
  const creationTimestamp = `2030-01-0${day}T00:00:00Z`;
  const metadata = { namespace, name, uid: `${namespace}/${domainName}/${name}`, generation: 1, creationTimestamp };
  if (delegatedBy) metadata.annotations = { "gatehouse.dev/delegated-by": delegatedBy };
  const ready = { type: "Ready", status: reason === "Granted" ? "True" : "False", reason, message: "" } as const;
  return domainRecord({
    metadata,
    spec: { domainName, ...terms },
    status: reason && { conditions: [{ ...ready, observedGeneration: 1 }] },
  });
}

/** The claim that the controller would have written for such a Domain. */
function claim(state: ClaimState, ...of: Parameters<typeof domain>) {
  const source = domain(...of);
  return claimRecord({ metadata: { name: source.name }, spec: specFor(source, state) }, undefined);
}

interface Given {
  domains?: ReturnType<typeof domain>[];
  claims?: ReturnType<typeof claim>[];
  /** Each is "namespace hostname". */
  uses?: string[];
  missingClaims?: ReturnType<typeof domain>[];
  undecided?: string[];
  proof?: Omit<Proof, "record">;
  graceLeft?: number;
}

function planOf({ domains = [], claims = [], uses = [], missingClaims = [], undecided = [], ...given }: Given) {
  const state = new HostnameState();
  for (const one of domains) state.setDomain(one);
  for (const one of claims) state.setClaim(one.name, one);
  const indexes = {
    claims: state.claims,
    domains: state.domains,
    uses: new UseIndex(),
    missingClaims: new ClaimIndex(),
  };
  for (const [namespace, hostname] of uses.map((use) => use.split(" "))) {
    indexes.uses.add({ ...parseHost(hostname, "many"), namespace });
  }
  for (const one of missingClaims) indexes.missingClaims.set(one);
  return planFor(NAME, {
    ...indexes,
    platformNamespaces: ["platform"],
    isUndecided: (name) => undecided.includes(name),
    proofOf: () => given.proof && { record: { name: "record", value: "value" }, ...given.proof },
    graceLeft: () => given.graceLeft ?? 0,
  });
}

/** The write to make, or else what each Domain is told, with "wait" while the name is undecided. */
function outcomeOf(given: Given): string {
  const { step, statuses, decided } = planOf(given);
  if (step) return `${step.action} ${(step.domain ?? step.claim).namespace}`;
  const told = statuses.map(
    ([{ namespace }, conditions]) => `${namespace}: ${conditions.map(({ reason }) => reason).join("+")}`,
  );
  return [...told, ...(decided ? [] : ["wait"])].join(", ");
}

const red = domain("red");
const wasReady = domain("red", NAME, { reason: "Granted" });
const asking = (given: Given = {}) => ({ domains: [red], ...given });

/** Red asks for a name in which blue serves a hostname, and offers to share it. */
const sharing = (given: Given = {}) => ({
  domains: [domain("red", NAME, { sharedWith: ["blue"] })],
  uses: [`blue ${BELOW}`],
  ...given,
});

/** Red asks for a name above blue's, and offers to delegate. */
const above = (blues: Options) => ({
  domains: [domain("red", NAME, { delegateTo: ["blue"] }), domain("blue", BELOW, blues)],
  claims: [claim("Granted", "blue", BELOW)],
});

test.for<[string, Given, string]>([
  ["nothing is done if nobody asks", {}, ""],
  ["a free name is claimed", asking(), "claim red"],
  ["the oldest Domain goes first", { domains: [domain("red", NAME, { day: 2 }), domain("teal")] }, "claim teal"],
  [
    "one that was Ready goes before an older one",
    { domains: [domain("blue"), domain("red", NAME, { reason: "Granted", day: 2 })] },
    "claim red",
  ],
  [
    "a Domain that is blocked lets the next one by",
    { domains: [domain("blue"), domain("red", NAME, { day: 2 })], uses: [`red ${NAME}`] },
    "claim red",
  ],
  ["another's name above is in the way", asking({ claims: [claim("Granted", "blue", ABOVE)] }), "red: NotDelegated"],
  [
    "a delegation clears the way",
    asking({ claims: [claim("Granted", "blue", ABOVE, { delegateTo: ["red"] })] }),
    "claim red",
  ],
  [
    "sharing does not",
    asking({ claims: [claim("Granted", "blue", ABOVE, { sharedWith: ["red"] })] }),
    "red: NotDelegated",
  ],
  ["its own name above is no obstacle", asking({ claims: [claim("Granted", "red", ABOVE)] }), "claim red"],
  ["another's name below is in the way", asking({ claims: [claim("Granted", "blue", BELOW)] }), "red: CoversTakenName"],
  [
    "but not of a platform namespace",
    { domains: [domain("platform")], claims: [claim("Granted", "blue", BELOW)] },
    "claim platform",
  ],
  [
    "a name on its way out is still in the way",
    asking({ claims: [claim("Releasing", "blue", ABOVE)] }),
    "red: AwaitingRelease",
  ],
  ["a pending name above is waited for", asking({ claims: [claim("Pending", "blue", ABOVE)] }), "wait"],
  ["a shorter name is decided first", asking({ undecided: [ABOVE] }), "wait"],
  ["a lost claim below is rebuilt first", asking({ missingClaims: [domain("blue", BELOW)] }), "wait"],
  ["another's hostname is in the way", asking({ uses: [`blue ${BELOW}`] }), "red: HostInUse"],
  ["so is another's wildcard above", asking({ uses: [`blue *.${ABOVE}`] }), "red: HostInUse"],
  ["a wildcard over a public suffix is not", asking({ uses: ["blue *.com"] }), "claim red"],
  ["a platform's hostname is not", asking({ uses: [`platform ${BELOW}`] }), "claim red"],
  ["an offer to share does not take another's hostname", sharing(), "red: HostInUse"],
  ["nor another's wildcard", sharing({ uses: [`blue *.${ABOVE}`] }), "red: HostInUse"],
  ["nor when both serve it", sharing({ uses: [`red ${BELOW}`, `blue ${BELOW}`] }), "red: HostInUse"],
  [
    "nor under a delegation",
    sharing({ claims: [claim("Granted", "blue", ABOVE, { delegateTo: ["*"] })] }),
    "red: HostInUse",
  ],
  ["it does with DNS proof", sharing({ proof: { slow: false, answer: "found" } }), "claim red"],
  ["or below its own name", sharing({ claims: [claim("Granted", "red", ABOVE)] }), "claim red"],
  [
    "or from a platform namespace",
    sharing({ domains: [domain("platform", NAME, { sharedWith: ["blue"] })] }),
    "claim platform",
  ],
  [
    "a second Domain that offers to share does not clear the way",
    sharing({ domains: [red, domain("red", BELOW, { sharedWith: ["blue"] })] }),
    "red: HostInUse",
  ],
  [
    "nor does delegating to a namespace whose own Domain was declined",
    sharing({
      domains: [domain("red", NAME, { delegateTo: ["blue"] }), domain("blue", BELOW, { reason: "HostInUse" })],
    }),
    "red: HostInUse",
  ],
  [
    "unless it has DNS proof",
    sharing({
      domains: [domain("red", NAME, { delegateTo: ["blue"] }), domain("blue", BELOW, { reason: "ProofMissing" })],
      proof: { slow: false, answer: "found" },
    }),
    "claim red",
  ],
  ["a name below that it delegated is no obstacle", above({ delegatedBy: "red" }), "claim red"],
  ["one that another delegated is", above({ delegatedBy: "teal" }), "red: CoversTakenName"],
  ["an offer to delegate does not take a name above another's", above({}), "red: CoversTakenName"],
  ["DNS is waited for", asking({ proof: { slow: false } }), "wait"],
  ["a slow lookup is reported", asking({ proof: { slow: true } }), "red: Verifying, wait"],
  ["a missing record is reported", asking({ proof: { slow: false, answer: "missing" } }), "red: ProofMissing"],
  ["a failed lookup is reported", asking({ proof: { slow: false, answer: "failed" } }), "red: LookupFailed"],
  ["a record that is found lets it by", asking({ proof: { slow: false, answer: "found" } }), "claim red"],
  [
    "an earlier leader's answer stands",
    { domains: [domain("red", NAME, { reason: "ProofMissing" })], proof: { slow: false } },
    "red: ProofMissing",
  ],
  [
    "a lost claim is rebuilt whatever DNS and routes say",
    { domains: [wasReady], uses: [`blue ${BELOW}`], proof: { slow: false, answer: "missing" } },
    "claim red",
  ],
  [
    "but not over another's claim",
    { domains: [wasReady], claims: [claim("Granted", "blue", ABOVE)] },
    "red: NotDelegated",
  ],
  [
    "unless both were Ready together",
    { domains: [wasReady, domain("blue", ABOVE, { reason: "Granted" })], claims: [claim("Granted", "blue", ABOVE)] },
    "claim red",
  ],
])("with no claim, %s", ([, given, expected]) => {
  expect(outcomeOf(given)).toBe(expected);
});

const pending = claim("Pending", "red");

test.for<[string, Given, string]>([
  ["is granted if nothing conflicts", asking({ claims: [pending] }), "grant red"],
  ["is withdrawn if its Domain has gone", { domains: [domain("blue")], claims: [pending] }, "withdraw red"],
  [
    "is withdrawn if a granted claim conflicts",
    asking({ claims: [pending, claim("Granted", "blue", BELOW)] }),
    "withdraw red",
  ],
  [
    "is withdrawn if a hostname has come into use",
    asking({ claims: [pending], uses: [`blue ${NAME}`] }),
    "withdraw red",
  ],
  ["is granted if that hostname's namespace shares it", sharing({ claims: [pending] }), "grant red"],
  ["gives way to a shorter one", asking({ claims: [pending, claim("Pending", "blue", ABOVE)] }), "withdraw red"],
  ["waits for a longer one to give way", asking({ claims: [pending, claim("Pending", "blue", BELOW)] }), "wait"],
  ["is kept while DNS is asked", asking({ claims: [pending], proof: { slow: false } }), "wait"],
])("a pending claim %s", ([, given, expected]) => {
  expect(outcomeOf(given)).toBe(expected);
});

const held = (given: Given = {}) => asking({ claims: [claim("Granted", "red")], ...given });
const second = domain("red", NAME, { day: 2 });

test.for<[string, Given, string]>([
  ["is reported to its Domain", held(), "red: Granted"],
  ["keeps another namespace out", held({ domains: [domain("blue"), red] }), "red: Granted, blue: NameTaken"],
  ["makes a second Domain a duplicate", held({ domains: [red, second] }), "red: Granted, red: Duplicate"],
  ["passes to the duplicate when the first goes", held({ domains: [second] }), "update red"],
  ["follows a change of terms", held({ domains: [domain("red", NAME, { sharedWith: ["blue"] })] }), "update red"],
  ["is released when its Domain goes", held({ domains: [domain("blue")] }), "release red"],
  ["reports its proof", held({ proof: { slow: false, answer: "found" } }), "red: Granted+ProofFound"],
  ["outlives its proof", held({ proof: { slow: false, answer: "missing" } }), "red: Granted+ProofLapsed"],
  ["ignores a resolver's failure", held({ proof: { slow: false, answer: "failed" } }), "red: Granted"],
])("a granted claim %s", ([, given, expected]) => {
  expect(outcomeOf(given)).toBe(expected);
});

const releasing = claim("Releasing", "red", NAME, { sharedWith: ["blue"] });
const released = (given: Given = {}) => ({ claims: [releasing], ...given });

test.for<[string, Given, string]>([
  [
    "keeps others out for the grace period",
    released({ domains: [domain("blue")], graceLeft: 1 }),
    "blue: AwaitingRelease",
  ],
  ["goes back to its namespace at once", released({ domains: [red], graceLeft: 1 }), "update red"],
  ["is deleted after the grace period", released(), "delete red"],
  [
    "stays while a hostname relies on it",
    released({ domains: [domain("teal")], uses: [`red ${BELOW}`] }),
    "teal: AwaitingRelease",
  ],
  [
    "goes if a granted claim above covers that hostname",
    { claims: [releasing, claim("Granted", "red", ABOVE)], uses: [`red ${BELOW}`] },
    "delete red",
  ],
  [
    "is handed to a namespace that it was shared with",
    released({ domains: [domain("blue")], uses: [`blue ${NAME}`] }),
    "hand-over blue",
  ],
  [
    "but not with the old holder's hostname in use",
    released({ domains: [domain("blue")], uses: [`red ${NAME}`] }),
    "blue: HostInUse",
  ],
  [
    "nor without proof",
    released({ domains: [domain("blue")], uses: [`blue ${NAME}`], proof: { slow: false, answer: "missing" } }),
    "blue: ProofMissing",
  ],
])("a released claim %s", ([, given, expected]) => {
  expect(outcomeOf(given)).toBe(expected);
});

test.for<[string, Given, object]>([
  ["the shorter name that goes first", asking({ undecided: [ABOVE] }), { after: [ABOVE] }],
  [
    "every name over a hostname in its way",
    asking({ uses: [`blue ${BELOW}`] }),
    { dependsOn: [NAME, ABOVE, "com", BELOW] },
  ],
  ["the end of the grace period", released({ graceLeft: 7 }), { again: 7 }],
  [
    "the hostname that holds up a release",
    released({ uses: [`red ${BELOW}`] }),
    { heldBy: { name: BELOW }, dependsOn: [BELOW, NAME, ABOVE, "com"] },
  ],
])("a plan that waits names %s", ([, given, expected]) => {
  expect(planOf(given)).toMatchObject(expected);
});
