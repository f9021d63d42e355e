import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import type { RawObject } from "../../kube/object.ts";
import { findTools } from "./tools.ts";

/** What `kubectl apply -k` would apply. */
export async function kustomize(dir: string): Promise<RawObject[]> {
  const { kubectl } = await findTools();
  // With no HOME, the user's kubectl preferences stay out.
  const options = { env: { PATH: process.env.PATH }, maxBuffer: Infinity };
  const { stdout } = await promisify(execFile)(kubectl, ["kustomize", resolve(dir)], options);
  return parseAllDocuments(stdout).map((document) => document.toJS() as RawObject);
}
