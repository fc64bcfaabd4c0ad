# Pushing a tag such as v0.1.0 publishes ghcr.io/OWNER/REPO:0.1.0, so that jobs need not build the image.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build
        run: docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag evalkit .
      - name: Check that it works, and that it is the tag's version
        run: |
          docker run --rm --entrypoint evalkit evalkit demo
          version=$(docker run --rm --entrypoint evalkit evalkit --version)
          test "v${version##* }" = "$GITHUB_REF_NAME"
      - name: Publish
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag evalkit "$image"
          docker push "$image"
          pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$image")
          echo "Use it as \`uses: docker://$pinned\`" >> "$GITHUB_STEP_SUMMARY"
