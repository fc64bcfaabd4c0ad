# The container action. `setup` installs the package that holds Claude Code's binary.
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
  evalkit:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # the baseline's artifact
      pull-requests: write # the comment
      issues: write # the nightly's tracking issue
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: evalkit
        uses: EVALKIT_OWNER/evalkit@v0.1.0 # zizmor: ignore[unpinned-uses] until you pin it by its hash
        with:
          setup: uv pip install claude-agent-sdk
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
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
