#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError, Option } from "commander";
import { messageOf, UsageError } from "../support/errors.ts";
import { notInImage } from "../support/image.ts";
import { printableLines } from "../support/text.ts";
import {
  config,
  duration,
  integer,
  namespaceName,
  output,
  port,
  repeatable,
  withCluster,
  withProcess,
} from "./flags.ts";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const program = new Command("gatehouse")
  .description("A Kubernetes admission webhook service that stays up, and can prove that it is up.")
  .version(version)
  .addHelpText(
    "after",
    `
Examples:
  gatehouse dev                 try it on a local API server
  gatehouse check manifests/    get the verdicts before you apply
  gatehouse gate --timeout 5m   wait for admission after an install
  gatehouse help audit          see a command's flags and examples

Exit status: 0 for a pass, 1 for a failed check, 2 for a wrong call or configuration.`,
  )
  .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
  .exitOverride();

function command(usage: string, description: string, ...examples: string[]): Command {
  const help = `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`;
  return program.command(usage).description(description).addHelpText("after", help);
}

// Each command's code is loaded only when it runs, so a replica never holds the controller's or the gate's.

withProcess(command("serve", "answer admission reviews", "gatehouse serve --config config.yaml"))
  .addOption(port("--port", "the port of admission, over TLS", 10250))
  .addOption(duration("--drain-quiet", "after SIGTERM, close once no call has come for this long", "5s"))
  .addOption(duration("--drain-ceiling", "after SIGTERM, close after this long at the latest", "25s"))
  .option("--client-ca <file>", "accept reviews only from callers with a certificate from this CA")
  .action(async (flags) => (await import("./serve.ts")).run(flags));

withProcess(
  command("controller", "keep certificates, registration and Domains", "gatehouse controller --config config.yaml"),
).action(async (flags) => (await import("./controller.ts")).run(flags));

withCluster(
  command(
    "gate",
    "wait until admission provably works",
    "gatehouse gate --timeout 5m && npm run e2e",
    "gatehouse gate --webhook-config cert-manager-webhook --object certificate.yaml",
    "gatehouse gate --all -o junit > gate.xml",
  ),
)
  .addOption(duration("--timeout", "fail after this long", "2m"))
  .addOption(repeatable("--webhook-config <name>", "gate this webhook configuration, in place of Gatehouse's"))
  .option("-n, --namespace <name>", "gate only the Gatehouse that is installed in this namespace")
  .option("--all", "gate every webhook configuration in the cluster")
  .option("--allow-unproved", "pass though no dry run showed that the API server calls the webhooks")
  .addOption(repeatable("--object <file>", "an object to dry-run"))
  .addOption(output("text", "json", "junit"))
  .action(async (flags) => (await import("./gate.ts")).run(flags));

command("dev", "run the whole system on a local API server", "gatehouse dev", "gatehouse dev --config config.yaml")
  .option("--dir <folder>", "where to keep the kubeconfig, logs and ready.json", ".gatehouse")
  .addOption(integer("--replicas", "how many webhook replicas to run", 2, [1, 16]))
  .addOption(config())
  .addOption(repeatable("--crds <path>", "more CRDs, from a file, a folder or a kustomization"))
  .option("--gateway-crds <folder>", "the real Gateway API CRDs; otherwise GATEWAY_API_CRDS, or stand-ins")
  .action(async (flags) => (await import("./dev.ts")).run(flags));

command(
  "bundle",
  "pack a Config, its modules and their rights for Helm or kustomize",
  "gatehouse bundle --config config.yaml --format helm --out values.rules.yaml",
  "gatehouse bundle --config config.yaml --format kustomize --out deploy/rules",
)
  .requiredOption("--config <file>", "the Config, or the chart's values")
  .addOption(new Option("--format <installer>", "what to write").choices(["helm", "kustomize"]).makeOptionMandatory())
  .requiredOption("--out <path>", "the values file, or the Component's folder")
  .action(async (flags) => (await import("./bundle.ts").catch(notInImage("bundle"))).run(flags));

const REPORT_FORMATS = ["text", "json", "junit", "github"];

command(
  "check",
  "give the rules' verdicts on manifests, with no cluster",
  "gatehouse check --config config.yaml manifests/",
  "kustomize build overlays/production | gatehouse check -",
  "gatehouse check --policies policies/ manifests/",
  "gatehouse check -o github manifests/",
)
  .argument("<path...>", 'YAML or JSON files, folders of them, or "-" for standard input')
  .addOption(config())
  .addOption(repeatable("--policies <path>", "Kyverno's or Kubernetes' policies, in a file or a folder"))
  .option("-n, --namespace <name>", "the namespace of objects that name none", namespaceName, "default")
  .option("--as <user>", "the user that the rules see", "gatehouse-check")
  .addOption(repeatable("--as-group <group>", "a group of that user"))
  .addOption(repeatable("--old <path>", "what was there before, to judge updates and deletions against"))
  .option("--registry", "ask registries, to verify signatures and read images")
  .option("--show-mutations", "print what the mutators change")
  .addOption(output(...REPORT_FORMATS))
  .action(async (paths, flags) => (await import("./check.ts")).run(paths, flags));

withCluster(
  command(
    "explain",
    "say which rules apply in a namespace, why, and what an outage would stop",
    "gatehouse explain -n shop",
    "gatehouse explain -n shop deployment",
    "gatehouse explain --config values.yaml -f pod.yaml",
  ),
)
  .argument("[kind]", "only the writes of this kind")
  .option(
    "-n, --namespace <name>",
    "the namespace to explain, and that of objects that name none",
    namespaceName,
    "default",
  )
  .addOption(repeatable("-f, --filename <path>", "explain the creation of these manifests"))
  .addOption(config("the installed one"))
  .option("--cluster", "with --config, still read the cluster's namespaces, exceptions and policies")
  .addOption(repeatable("--policies <path>", "with no cluster: policies, in a file or a folder"))
  .addOption(repeatable("--with <path>", "with no cluster: Namespaces, RuleExceptions and role bindings"))
  .option("--as <user>", "the user who writes")
  .addOption(repeatable("--as-group <group>", "a group of that user"))
  .addOption(output("text", "json"))
  .action(async (kind, flags) => (await import("./explain.ts")).run(kind, flags));

command("test", "run the tests of policies, as written for Kyverno's CLI", "gatehouse test policies/")
  .argument("<path...>", "kyverno-test.yaml files, or folders to search for them")
  .option("--registry", "ask registries, to verify signatures and read images")
  .addOption(output("text", "json"))
  .action(async (paths, flags) => (await import("./test.ts")).run(paths, flags));

withCluster(
  command(
    "migrate",
    "say what a move from Kyverno takes, and print the chart's values; it writes nothing",
    "gatehouse migrate",
    "gatehouse migrate -o values > values.yaml",
    "gatehouse migrate policies/",
  ),
)
  .argument("[path...]", "files or folders of policies, in place of a cluster")
  .option("--kyverno-namespace <name>", "where Kyverno is installed", namespaceName, "kyverno")
  .addOption(output("text", "json", "values"))
  .action(async (paths, flags) => (await import("./migrate.ts")).run(paths, flags));

withCluster(
  command(
    "audit",
    "list what in a cluster breaks the rules now",
    "gatehouse audit --config config.yaml",
    "gatehouse audit -n shop --rule pod-security",
    "gatehouse audit --context staging -o json",
  ),
)
  .option("-n, --namespace <name>", "audit only this namespace", namespaceName)
  .addOption(repeatable("--rule <name>", "run only this rule or policy, in which * is any text"))
  .addOption(config("the installed one"))
  .addOption(output(...REPORT_FORMATS))
  .action(async (flags) => (await import("./audit.ts")).run(flags));

withCluster(
  command(
    "adopt",
    "print Domains for what a cluster already serves; it writes nothing",
    "gatehouse adopt --config config.yaml > domains.yaml",
    "gatehouse adopt -o json | jq .conflicts",
  ),
)
  .addOption(config("the installed one"))
  .addOption(output("yaml", "json"))
  .action(async (flags) => (await import("./adopt.ts")).run(flags));

withCluster(
  command(
    "switch-off",
    "stop the API server from calling an installation, so that no rule is enforced",
    "gatehouse switch-off gatehouse",
  ),
)
  .argument("<installation>", "its name, which is that of its webhook configurations")
  .addOption(duration("--settle-time", "then wait this long, for every API server to notice", "5s"))
  .action(async (name, flags) => (await import("./switch-off.ts")).run(name, flags));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  console.error(`gatehouse: ${printableLines(messageOf(error))}`);
  process.exit(error instanceof UsageError ? 2 : 1);
}
