// Reads kubeconfig files as kubectl does. client-node's reader refuses a whole file for one entry that is not in use.
import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { fieldsOf, listOf, type Fields } from "../support/json.ts";
import { didYouMean } from "../support/text.ts";

/** A cluster, a user or a context, as it is written. */
export interface Entry {
  fields: Fields;
  /** Its paths start from here. */
  folder: string;
}

export interface Context {
  cluster: Entry;
  user?: Entry;
}

interface File {
  content: Fields;
  folder: string;
}

/** The named context, or else the current one, if there is one. The first file to set something wins. */
export function findContext(paths: string[], name: string | undefined): Context | undefined {
  const files = paths.filter(existsSync).map(read);
  const wanted = name || files.map(({ content }) => nameIn(content, "current-context")).find(Boolean);
  if (!wanted) return undefined;

  const contexts = entriesOf(files, "context");
  const context = contexts.get(wanted)?.fields;
  if (!context) throw new Error(`it has no context "${wanted}". ${didYouMean(wanted, [...contexts.keys()])}`);
  const cluster = entriesOf(files, "cluster").get(nameIn(context, "cluster"));
  if (!cluster?.fields["server"]) throw new Error(`the cluster of context "${wanted}" is missing, or has no server.`);
  return { cluster, user: entriesOf(files, "user").get(nameIn(context, "user")) };
}

function read(path: string): File {
  // A pretty error would quote the line, which may hold a token.
  const options = { version: "1.1", uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const;
  return { content: fieldsOf(parse(readFileSync(path, "utf8"), options)), folder: dirname(resolve(path)) };
}

function entriesOf(files: File[], kind: "cluster" | "user" | "context"): Map<string, Entry> {
  const entries = files.toReversed().flatMap(({ content, folder }) => {
    const inFile = new Map<string, Entry>();
    for (const item of listOf(content[`${kind}s`]).map(fieldsOf)) {
      const name = nameIn(item, "name");
      if (inFile.has(name)) throw new Error(`two ${kind}s are named "${name}". Remove one.`);
      inFile.set(name, { fields: fieldsOf(item[kind]), folder });
    }
    return [...inFile];
  });
  return new Map(entries);
}

function nameIn(fields: Fields, key: string): string {
  const name = fields[key];
  return typeof name === "string" || typeof name === "number" ? String(name) : "";
}
