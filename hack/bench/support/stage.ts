import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { startControlPlane, type ControlPlane } from "../../../server/dev/control-plane/control-plane.ts";
import { installBase } from "../../../server/dev/install/install.ts";
import { Lifetime } from "../../../server/dev/lifetime.ts";
import { newCertificate, publishCertificate, type Pem } from "../../../test/review-fixtures.ts";
import { publishToken } from "../../../test/tokens.ts";
import { figure } from "./report.ts";
import { settle, tenantsOf, writeReviews, type Tenant } from "./tenants.ts";
import type { Reviews } from "./wrk.ts";

/** What any server needs to start. */
export interface Ground {
  dir: string;
  lifetime: Lifetime;
  pem: Pem;
  certFile: string;
  keyFile: string;
}

/** A real API server that holds granted Domains and a certificate. No controller runs, and no webhook is registered. */
export interface Stage extends ControlPlane, Ground {
  tenants: Tenant[];
  admitted: Reviews;
  refused: Reviews;
}

/** Runs `work`, and then stops whatever it started. */
export function withLifetime<T>(work: (lifetime: Lifetime) => Promise<T>): Promise<T> {
  return Lifetime.start(undefined, (lifetime) => work(lifetime).finally(lifetime.stop));
}

export async function prepareGround(dir: string, lifetime: Lifetime): Promise<Ground> {
  const pem = await newCertificate();
  const [certFile, keyFile] = [join(dir, "tls.crt"), join(dir, "tls.key")];
  await Promise.all([writeFile(certFile, pem.cert), writeFile(keyFile, pem.key)]);
  return { dir, lifetime, pem, certFile, keyFile };
}

export async function setStage(domains: number, lifetime: Lifetime): Promise<Stage> {
  console.error(`Storing ${figure(domains)} Domains`);
  const plane = await startControlPlane();
  lifetime.onStop(plane.stop);
  const { client, dir } = plane;
  await installBase(client);

  const ground = await prepareGround(dir, lifetime);
  await Promise.all([publishCertificate(client, ground.pem), publishToken(client)]);

  const tenants = tenantsOf(domains);
  await settle(client, tenants);
  const [admitted, refused] = [await writeReviews(dir, tenants, true), await writeReviews(dir, tenants, false)];
  return { ...plane, ...ground, tenants, admitted, refused };
}
