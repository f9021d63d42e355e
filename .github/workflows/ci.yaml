name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # some tests build an earlier release
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - uses: mamba-org/setup-micromamba@v2 # through which the tests install their programs
      - uses: azure/setup-helm@v4 # in place of the runner's own, which would be found first
        with: { version: v4.2.0 }
      - run: npm ci
      - run: npm run lint
      - name: Fetch the other projects' files that tests read
        run: |
          git clone --depth 1 --branch v1.6.1 https://github.com/kubernetes-sigs/gateway-api "$RUNNER_TEMP/gateway-api"
          echo "GATEWAY_API_CRDS=$RUNNER_TEMP/gateway-api/config/crd/standard" >> "$GITHUB_ENV"
          echo "GATEWAY_API_EXAMPLES=$RUNNER_TEMP/gateway-api/examples/standard" >> "$GITHUB_ENV"
      # That file needs a list of Kyverno's passing suites, which its repository does not have.
      - run: npm test -- --exclude '**/suites/library.test.ts'

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-node@v4
        with: { node-version: 24, cache: npm }
      - uses: azure/setup-helm@v4
        with: { version: v4.2.0 }
      - run: npm ci
      - uses: helm/kind-action@v1
        with:
          version: v0.30.0
          cluster_name: gatehouse
          config: e2e/kind.yaml
      - run: docker build --tag gatehouse:e2e .
      - run: kind load docker-image --name gatehouse gatehouse:e2e
      - run: kind get kubeconfig --name gatehouse > "$RUNNER_TEMP/kubeconfig"
      - run: npm run e2e -- --kubeconfig "$RUNNER_TEMP/kubeconfig"
