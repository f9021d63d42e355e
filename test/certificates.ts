import { randomUUID } from "node:crypto";
import { isIP } from "node:net";
import { generate } from "selfsigned";
import { DAY } from "../server/support/time.ts";

export interface Pem {
  cert: string;
  key: string;
}

const KEY = { keyType: "ec", curve: "P-256", algorithm: "sha256" } as const;
const daysFromNow = (days: number) => new Date(Date.now() + days * DAY);

/** A root, or an intermediate if it has an issuer. */
export async function newAuthority(issuer?: Pem): Promise<Pem> {
  const issued = await generate([{ name: "commonName", value: randomUUID() }], {
    ...KEY,
    ca: issuer,
    notBeforeDate: daysFromNow(-9),
    extensions: [{ name: "basicConstraints", cA: true }],
  });
  return { cert: issued.cert, key: issued.private };
}

/** With `inCommonName`, the name is where Node would accept it and Go would not. */
export async function newLeaf(ca: Pem, name: string, { days = 1, inCommonName = false } = {}): Promise<Pem> {
  const altNames = [isIP(name) ? { type: 7 as const, ip: name } : { type: 2 as const, value: name }];
  const issued = await generate([{ name: "commonName", value: name }], {
    ...KEY,
    ca,
    notBeforeDate: daysFromNow(-2),
    notAfterDate: daysFromNow(days),
    extensions: [inCommonName ? { name: "basicConstraints", cA: false } : { name: "subjectAltName", altNames }],
  });
  return { cert: issued.cert, key: issued.private };
}
