import { readFile } from "node:fs/promises";
import { parseAllDocuments } from "yaml";
import type { RawObject } from "../admission/object.ts";
import { isFields } from "../support/json.ts";

export async function readManifests(file: string): Promise<RawObject[]> {
  return parseAllDocuments(await readFile(file, "utf8"))
    .map((document): unknown => {
      if (document.errors[0]) throw new Error(`${file}: ${document.errors[0].message}`);
      return document.toJS();
    })
    .filter(isFields);
}
