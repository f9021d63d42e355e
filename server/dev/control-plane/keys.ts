import { generateKeyPairSync, randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { generate } from "selfsigned";
import { HOUR } from "../../support/time.ts";
import { LOOPBACK } from "../ports.ts";

/** Covers a clock that is stepped back just after the start. */
const BACKDATE = HOUR;

export const PRIVATE_FILE = { mode: 0o600 };

export interface KeyFiles {
  certificate: string;
  key: string;
  signingKey: string;
  tokens: string;
}

/** Writes what the API server needs to serve TLS, sign service account tokens and recognise an administrator. */
export async function writeKeys(dir: string) {
  const files: KeyFiles = {
    certificate: join(dir, "apiserver.crt"),
    key: join(dir, "apiserver.key"),
    signingKey: join(dir, "service-accounts.key"),
    tokens: join(dir, "tokens.csv"),
  };
  const serving = await generate([{ name: "commonName", value: "gatehouse-dev" }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - BACKDATE),
    extensions: [
      { name: "basicConstraints", cA: true },
      {
        name: "subjectAltName",
        altNames: [
          { type: 7, ip: LOOPBACK },
          { type: 2, value: "kubernetes.default.svc" },
        ],
      },
    ],
  });
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const adminToken = randomBytes(24).toString("hex");

  await writeFile(files.certificate, serving.cert);
  await writeFile(files.key, serving.private, PRIVATE_FILE);
  await writeFile(files.signingKey, privateKey.export({ type: "sec1", format: "pem" }), PRIVATE_FILE);
  await writeFile(files.tokens, `${adminToken},admin,admin,system:masters\n`, PRIVATE_FILE);
  return { files, ca: serving.cert, adminToken };
}
