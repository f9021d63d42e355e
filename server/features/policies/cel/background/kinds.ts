// The kinds that an expression can give, from its text. Rights are checked for those, and no other is ever written.
import { dottedName, type Node } from "../../../../cel/cel.ts";
import { literalText } from "../../../../cel/syntax/tree.ts";
import { isWildcard } from "../../../../entries/wildcard.ts";
import { distinctKinds, splitApiVersion, type Resource } from "../../../../kube/object.ts";
import type { Match } from "../../../../rules/rule.ts";
import { kindNamed } from "../../background.ts";
import type { Expression } from "../expressions.ts";

export const UNKNOWN_KINDS = [
  "Gatehouse cannot tell from its text which kinds it gives, and so cannot check the rights to them.",
  "Write each apiVersion and kind, or resource, as plain text.",
] as const;

interface Known {
  served: readonly Resource[];
  variables: ReadonlyMap<string, Expression>;
  /** The kinds of `object`. */
  match: readonly Match[];
}

type Kinds = Resource[] | undefined;

export function kindsOf(root: Node, { served, variables, match }: Known): Kinds {
  const ofVariables = new Map<string, Kinds>();
  const variableAt = (node: Node) => {
    const [, name] = /^variables\.(\w+)$/.exec(dottedName(node) ?? "") ?? [];
    const tree = name === undefined ? undefined : variables.get(name)?.program.tree;
    return name === undefined || !tree ? undefined : { name, tree };
  };

  function textOf(node: Node | undefined): string | undefined {
    if (node?.kind === "call" && ["dyn", "string"].includes(node.name)) return textOf(node.args[0]);
    const variable = node && variableAt(node);
    return variable ? textOf(variable.tree) : literalText(node);
  }

  /** `bound` has the kinds of each variable of a macro around the node. */
  function of(node: Node, bound: ReadonlyMap<string, Kinds>): Kinds {
    const ofAll = (nodes: Node[]): Kinds => {
      const each = nodes.map((one) => of(one, bound));
      return each.includes(undefined) ? undefined : distinctKinds(each.flatMap((one) => one ?? []));
    };
    const variable = variableAt(node);
    if (variable) {
      if (!ofVariables.has(variable.name)) ofVariables.set(variable.name, of(variable.tree, new Map()));
      return ofVariables.get(variable.name);
    }
    switch (node.kind) {
      case "name": {
        const isTrigger = ["object", "oldObject"].includes(node.name) && !match.some(isWildcard);
        return bound.has(node.name)
          ? bound.get(node.name)
          : isTrigger
            ? match.map(({ resource }) => resource)
            : undefined;
      }
      case "list":
        return ofAll(node.items.map(({ value }) => value));
      case "conditional":
        return ofAll([node.ifTrue, node.ifFalse]);
      case "select":
        return node.field === "items" ? of(node.operand, bound) : undefined;
      case "index":
        return of(node.operand, bound);
      case "map": {
        const field = (name: string) => textOf(node.entries.find(({ key }) => literalText(key) === name)?.value);
        const [apiVersion, kind] = [field("apiVersion"), field("kind")];
        return apiVersion && kind ? [kindNamed(served, apiVersion, kind)] : undefined;
      }
      case "macro": {
        const range = of(node.range, bound);
        if (node.name === "filter" || node.name === "sortBy") return range;
        return of(node.body, new Map([...bound, ...node.variables.map((name) => [name, range] as const)]));
      }
      case "call": {
        if (node.target && dottedName(node.target) === "resource") return lookedUp(node.args);
        const passesOn = ["dyn", "_+_", "flatten", "distinct", "reverse", "orValue"].includes(node.name);
        return passesOn ? ofAll([...(node.target ? [node.target] : []), ...node.args]) : undefined;
      }
      default:
        return undefined;
    }
  }

  function lookedUp([first, second]: Node[]): Kinds {
    const [apiVersion, plural] = [textOf(first), textOf(second)];
    if (!apiVersion || !plural) return undefined;
    const { group, version } = splitApiVersion(apiVersion);
    const found = served.find((one) => one.group === group && one.plural === plural);
    return [{ group, plural, kind: plural, namespaced: true, ...found, versions: [version] }];
  }

  return of(root, new Map());
}
