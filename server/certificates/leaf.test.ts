import { beforeAll, expect, test } from "vitest";
import { newAuthority, newLeaf } from "../../test/certificates.ts";
import { DAY } from "../support/time.ts";
import { readLeaf } from "./leaf.ts";
import { parseBundle, toBase64 } from "./x509.ts";

const NAME = "policy.test";
let root, intermediate, stranger, leaf, strangersLeaf;

beforeAll(async () => {
  [root, stranger] = [await newAuthority(), await newAuthority()];
  intermediate = await newAuthority(root);
  [leaf, strangersLeaf] = [await newLeaf(intermediate, NAME), await newLeaf(stranger, NAME)];
});

function read({ name = NAME, now = Date.now(), trusted, ...changes } = {}) {
  const files = {
    "tls.key": leaf.key,
    "tls.crt": leaf.cert + "\n" + intermediate.cert,
    "ca.crt": root.cert,
    ...changes,
  };
  const data = Object.fromEntries(Object.entries(files).map(([key, text]) => [key, toBase64(text)]));
  return readLeaf({ data }, name, now, trusted && parseBundle(trusted));
}

test("a chain may end at the root or at an intermediate", () => {
  expect(read().issuer).toMatchObject({ raw: parseBundle(root.cert)[0].raw });
  expect(read({ "ca.crt": intermediate.cert }).issuer).toMatchObject({ raw: parseBundle(intermediate.cert)[0].raw });
});

test.each([
  ["has no ca.crt", () => ({ "ca.crt": "" })],
  ["holds no certificate", () => ({ "tls.crt": "junk" })],
  ["is not the key", () => ({ "tls.key": strangersLeaf.key })],
  ["does not name other.test", () => ({ name: "other.test" })],
  ["expired on", () => ({ now: Date.now() + 10_000 * DAY })],
  ["is not valid until", () => ({ now: 0 })],
  ["does not chain to a current CA in ca.crt", () => ({ "tls.crt": leaf.cert })],
  ["does not chain to a trusted CA", () => ({ trusted: stranger.cert })],
])("says when the Secret %s", (reason, changes) => {
  expect(() => read(changes())).toThrow(reason);
});

test("a trusted certificate that merely follows the leaf does not vouch for it", () => {
  const changes = { "tls.key": strangersLeaf.key, "tls.crt": strangersLeaf.cert + "\n" + intermediate.cert };
  expect(() => read(changes)).toThrow("does not chain");
});
