// YAML as it is written, before a dialect says what its scalars mean.

export class YamlError extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

export interface ScalarNode {
  kind: "scalar";
  line: number;
  text: string;
  /** It has no quotes, `|` or `>`, and so may be more than text. */
  isPlain: boolean;
  tag?: string;
}

export type Pair = [key: YamlNode, value: YamlNode];

/** An alias is its anchor's node with a line of its own. A map keeps every pair, so that no repeated key is lost. */
export type YamlNode =
  | ScalarNode
  | { kind: "list"; line: number; items: YamlNode[] }
  | { kind: "map"; line: number; pairs: Pair[] };

export const scalarNode = (line: number, text: string, isPlain: boolean): ScalarNode => ({
  kind: "scalar",
  line,
  text,
  isPlain,
});

export const emptyNode = (line: number) => scalarNode(line, "", true);
