// Anchors: the brackets around a key, which say what its presence means.

const SIGNS = {
  "": "conditional",
  "<": "global",
  "=": "equality",
  "^": "existence",
  X: "negation",
  "+": "add",
} as const;

export type Anchor = (typeof SIGNS)[keyof typeof SIGNS];

export interface AnchoredKey {
  anchor?: Anchor;
  key: string;
}

export function parseKey(written: string): AnchoredKey {
  const [, sign, key] = /^([<=^X+]?)\(([^\n]+)\)$/.exec(written.trim()) ?? [];
  return key === undefined ? { key: written } : { anchor: SIGNS[sign as keyof typeof SIGNS], key };
}

/** Whether a mismatch under this anchor means that the pattern does not apply, and not that it fails. */
export const isCondition = (anchor: Anchor | undefined) => anchor === "conditional" || anchor === "global";
