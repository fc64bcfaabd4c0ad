# A service starts before any step, so an earlier job builds this commit's image. Forks cannot push one.
# `evalkit init` writes a fuller one, with the step for forks.
name: evalkit

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  image:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write # the agent's image
    outputs:
      image: ${{ steps.push.outputs.image }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: push
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}/agent:$GITHUB_SHA"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker build --tag "$image" .
          docker push "$image"
          echo "image=$image" >> "$GITHUB_OUTPUT"

  evalkit:
    needs: image
    if: always() # a skipped job would count as a pass; with no image, the run is incomplete
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # the baseline's artifact
      pull-requests: write # the comment
      issues: write # the nightly's tracking issue
      packages: read # the agent's image
    services:
      agent:
        image: ${{ needs.image.outputs.image }} # zizmor: ignore[unpinned-images] built from this commit
        credentials:
          username: ${{ github.actor }}
          password: ${{ github.token }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: evalkit
        uses: EVALKIT_OWNER/evalkit@v0.1.0 # zizmor: ignore[unpinned-uses] until you pin it by its hash
        env:
          AGENT_URL: http://agent:8000 # the service's label; `localhost` would be the action's own container
      - if: always() && steps.evalkit.outputs.baseline-path != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ steps.evalkit.outputs.baseline-name }}
          path: ${{ steps.evalkit.outputs.baseline-path }}
          if-no-files-found: error
          overwrite: true
      - if: always() && steps.evalkit.outputs.report-dir != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: evalkit-report
          path: ${{ steps.evalkit.outputs.report-dir }}
          overwrite: true
