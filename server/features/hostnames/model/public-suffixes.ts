import { createRequire } from "node:module";

let list: typeof import("tldts") | undefined;

/** The Public Suffix List, loaded on first use: most runs of a command meet no Domain. */
export const publicSuffixes = () => (list ??= createRequire(import.meta.url)("tldts") as typeof import("tldts"));
