import { hostname, networkInterfaces } from "node:os";
import { InvalidArgumentError, Option, type Command } from "commander";
import { parseDuration } from "../support/time.ts";

export function duration(flag: string, description: string, fallback: string): Option {
  const parse = (text: string) => {
    const ms = parseDuration(text);
    if (ms === undefined) throw new InvalidArgumentError("Give a duration such as 30s or 2m.");
    return ms;
  };
  return new Option(`${flag} <duration>`, description).argParser(parse).default(parse(fallback), fallback);
}

export function integer(flag: string, description: string, fallback: number, [least, most]: [number, number]): Option {
  const parse = (text: string) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
  return new Option(`${flag} <number>`, description).argParser(parse).default(fallback);
}

export const port = (flag: string, description: string, fallback: number) =>
  integer(flag, description, fallback, [0, 65535]);

export function repeatable(flags: string, description: string): Option {
  const collect = (value: string, earlier: string[]) => [...earlier, value];
  return new Option(flags, `${description}; may be repeated`).argParser(collect).default([], "none");
}

export function output(...formats: string[]): Option {
  return new Option("-o, --output <format>", "how to report").choices(formats).default(formats[0]);
}

export const config = (otherwise = "the defaults") =>
  new Option("--config <file>", `the Config, or the chart's values; otherwise ${otherwise}`);

export function namespaceName(text: string): string {
  if (/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(text)) return text;
  throw new InvalidArgumentError("Give the name of a namespace.");
}

export function withCluster(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "otherwise KUBECONFIG, the pod's service account, or ~/.kube/config")
    .option("--context <name>", "the kubeconfig's context to use");
}

/** "::" takes IPv4 too, but a kernel without IPv6 refuses it. */
function everyAddress(): string {
  try {
    const addresses = Object.values(networkInterfaces()).flat();
    return addresses.some((address) => address?.family === "IPv6") ? "::" : "0.0.0.0";
  } catch {
    // Some sandboxes do not let a process list the interfaces.
    return "0.0.0.0";
  }
}

/** What the two long-running processes share. */
export function withProcess(command: Command): Command {
  return withCluster(command)
    .addOption(config())
    .addOption(new Option("--host <address>", "the address to listen on").default(everyAddress(), "all, IPv6 included"))
    .addOption(port("--metrics-port", "the port of /livez, /readyz and /metrics", 8080))
    .addOption(new Option("--name <name>", "this process's name in logs and reports").default(hostname(), "host name"));
}
