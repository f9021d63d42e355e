# A tag such as v0.3.0 publishes the image and the chart to this repository's packages, and the package to npm.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
      id-token: write # for npm's trusted publishing
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - uses: azure/setup-helm@v4
        with: { version: v4.2.0 }
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      # A test holds the chart and the production overlay to the package's version.
      - name: Check the tag, and name what is published
        run: |
          version=$(npm pkg get version | tr -d '"')
          [[ $GITHUB_REF_NAME == "v$version" ]] || { echo "Tag v$version, or change package.json." >&2; exit 1; }
          {
            echo "VERSION=$version"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >> "$GITHUB_ENV"

      - name: Log in
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"

      - name: Publish the image
        run: docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE:$VERSION" --push .

      - name: Publish the chart, with that image as its default
        run: |
          sed -i "s|^  repository: gatehouse$|  repository: $IMAGE|" charts/gatehouse/values.yaml
          helm template charts/gatehouse --namespace gatehouse-system | grep -F "$IMAGE:$VERSION"
          helm package charts/gatehouse --destination "$RUNNER_TEMP"
          helm push "$RUNNER_TEMP/gatehouse-$VERSION.tgz" "$CHARTS"

      # The package's settings must name this workflow as a trusted publisher.
      # Provenance needs package.json to name the repository that built it.
      - name: Publish the package
        run: |
          npm ci
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm publish --provenance --access public
