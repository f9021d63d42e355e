import { describe, expect, test } from "vitest";
import { parseConfig } from "../../../test/config.ts";
import { SERVER_NAME } from "../../../test/names.ts";
import { expiryOf, formatBundle, toBase64 } from "../../certificates/x509.ts";
import { DEFAULT_INSTALLATION } from "../../config/installation.ts";
import { DAY, MINUTE, SECOND } from "../../support/time.ts";
import { issueAuthority, issueLeaf } from "./issue.ts";
import { nextStep } from "./plan.ts";
import { ROTATE_ANNOTATION, ROTATION_ANNOTATION } from "./secrets.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const oldCa = await issueAuthority(START, 365 * DAY);
const newCa = await issueAuthority(START, 365 * DAY);
const oldLeaf = await issueLeaf(oldCa, SERVER_NAME, START, 30 * DAY);
const newLeaf = await issueLeaf(newCa, SERVER_NAME, START, 30 * DAY);

function secret(pair, authorities, annotations = {}) {
  const data = {
    "tls.crt": toBase64(pair.certificate.toString()),
    "tls.key": toBase64(pair.key),
    "ca.crt": toBase64(formatBundle(authorities.map(({ certificate }) => certificate))),
  };
  return { metadata: { annotations }, data };
}

const steady = { ca: secret(oldCa, [oldCa]), leaf: secret(oldLeaf, [oldCa]), registered: [oldCa.certificate] };
const trusting = { ...steady, ca: secret(newCa, [newCa, oldCa], { [ROTATION_ANNOTATION]: "trusting" }) };
const switching = {
  ca: secret(newCa, [newCa, oldCa], { [ROTATION_ANNOTATION]: "switching" }),
  leaf: secret(newLeaf, [newCa, oldCa]),
};

const plan = (observed, certificates = {}) =>
  nextStep(
    { installation: DEFAULT_INSTALLATION, now: START, registered: [], replicas: [], ...observed },
    parseConfig({ certificates }).certificates,
  );
const subjects = (certificates) => certificates.map(({ subject }) => subject);
const named = (...pairs) => subjects(pairs.map(({ certificate }) => certificate));
const serving = (issuer, ready = true) => ({ name: `${issuer}-pod`, issuer, ready });

describe("on schedule", () => {
  test("nothing is written until two thirds of the leaf's life have passed", () => {
    expect(plan(steady)).toEqual({ action: "wait", ms: 20 * DAY });
    expect(plan({ ...steady, now: START + 20 * DAY })).toMatchObject({ action: "issue-leaf", reason: "due" });
  });

  test("a shorter lifetime applies to the certificates that exist", () => {
    const later = { ...steady, now: START + 2 * DAY };
    expect(plan(later, { leafLifetime: "3d" })).toMatchObject({ action: "issue-leaf", reason: "due" });
    expect(plan(later, { caLifetime: "3d" })).toMatchObject({ action: "issue-ca", reason: "due" });
  });

  test("a leaf that would outlive its CA ends with it, and is not due at once", async () => {
    const leaf = await issueLeaf(oldCa, SERVER_NAME, START, 3650 * DAY);
    expect(expiryOf(leaf.certificate)).toBe(expiryOf(oldCa.certificate));
    expect(plan({ ...steady, leaf: secret(leaf, [oldCa]) }, { leafLifetime: "3650d" }).action).toBe("wait");
  });
});

describe("a CA rotation", () => {
  test.each([
    [undefined, "wait"],
    [59 * SECOND, "wait"],
    [MINUTE, "issue-leaf"],
  ])("with the new CA trusted for %s ms, the next step is %s", (trustedFor, action) => {
    expect(plan({ ...trusting, trustedFor }).action).toBe(action);
  });

  test("a request for a leaf does not cut the settling short", () => {
    const leaf = secret(oldLeaf, [oldCa], { [ROTATE_ANNOTATION]: "now" });
    expect(plan({ ...trusting, leaf, trustedFor: 10 * SECOND }).action).toBe("wait");
  });

  test("hurries when the leaf would expire while it settles", () => {
    expect(plan({ ...trusting, now: START + 30 * DAY - 30 * SECOND, trustedFor: 5 * SECOND }).action).toBe(
      "issue-leaf",
    );
  });

  test.each([
    ["serves the old leaf", serving("old")],
    ["is draining with the old leaf", serving("old", false)],
    ["is ready but does not answer", serving("unknown")],
  ])("keeps the old CA while a replica %s", (_, replica) => {
    const step = plan({ ...switching, replicas: [serving("new"), replica] });
    expect(step).toMatchObject({ action: "wait", awaiting: `${replica.name} to serve the new leaf` });
  });

  test("is not held up by a replica that is down", () => {
    const step = plan({ ...switching, replicas: [serving("new"), serving("unknown", false)] });
    expect(subjects(step.bundle)).toEqual(named(newCa));
    expect(step.rotation).toBeUndefined();
  });
});

describe("healing", () => {
  test.each([
    ["missing", undefined],
    ["empty", {}],
    ["not PEM", { data: { ...steady.leaf.data, "tls.crt": toBase64("junk") } }],
    ["paired with another key", secret({ ...oldLeaf, key: newLeaf.key }, [oldCa])],
    ["for another name", secret(oldCa, [oldCa])],
    ["without its CA", secret(oldLeaf, [])],
    ["from a CA that nothing trusts", secret(newLeaf, [newCa])],
  ])("a leaf that is %s is issued again at once", (_, leaf) => {
    expect(plan({ ...steady, leaf })).toMatchObject({ action: "issue-leaf", reason: "no usable leaf" });
  });

  test("with both Secrets gone, the CA in the entries stays trusted", () => {
    const step = plan({ registered: [oldCa.certificate] });
    expect(step.action).toBe("issue-ca");
    expect(subjects(step.keep)).toEqual(named(oldCa));
  });

  test("with no leaf, the switch waits briefly if replicas still serve the old one, and otherwise not at all", () => {
    const gone = { ...trusting, leaf: undefined };
    expect(plan({ ...gone, replicas: [serving("old")], trustedFor: SECOND }).action).toBe("wait");
    expect(plan({ ...gone, replicas: [serving("old")], trustedFor: 5 * SECOND }).action).toBe("issue-leaf");
    expect(plan({ ...gone, replicas: [serving("unknown")] }).action).toBe("issue-leaf");
  });

  test("an expired CA is replaced, and not kept", () => {
    expect(plan({ ...steady, now: START + 366 * DAY })).toMatchObject({ action: "issue-ca", keep: [] });
  });

  test("a CA restored from a backup is rotated in", () => {
    const step = plan({ ...steady, ca: secret(newCa, [newCa]) });
    expect(step.rotation).toBe("trusting");
    expect(subjects(step.bundle)).toEqual(named(newCa, oldCa));
  });

  test("a stranger's CA in the entries is not adopted", () => {
    expect(plan({ ...steady, registered: [newCa.certificate] }).action).toBe("wait");
  });
});

describe("with an external issuer", () => {
  const EXTERNAL = { issuer: "External" };
  const renewed = { ...steady, leaf: secret(newLeaf, [newCa]) };

  test("nothing is issued, even when the leaf is missing", () => {
    const step = plan({}, EXTERNAL);
    expect(step).toMatchObject({ action: "wait", awaiting: expect.stringContaining("gatehouse-webhook-tls") });
  });

  test.each([
    ["its first CA is stored", { leaf: steady.leaf }, [oldCa], undefined],
    ["a new CA joins the old one", renewed, [newCa, oldCa], "switching"],
    ["the old one goes when no replica serves its leaf", { ...renewed, ca: switching.ca }, [newCa], undefined],
  ])("%s", (_, observed, authorities, rotation) => {
    const step = plan({ ...observed, replicas: [serving("new")] }, EXTERNAL);
    expect([step.action, subjects(step.bundle), step.rotation]).toEqual([
      "store-bundle",
      named(...authorities),
      rotation,
    ]);
  });

  test("the old CA stays while a replica serves its leaf", () => {
    expect(plan({ ...renewed, ca: switching.ca, replicas: [serving("old")] }, EXTERNAL).action).toBe("wait");
  });
});
