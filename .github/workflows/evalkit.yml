# This commit's action, on the example.
name: evalkit
# The title marks a run of a fork's code, so that it can never supply a baseline.
run-name: ${{ inputs.commit && format('evalkit review of {0}', inputs.commit) || '' }}

# No `paths` filter: evalkit skips by itself, so this can be a required check.
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches:
      - main
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      model:
        description: A model to try in place of the config's
      accept:
        description: Accept this run's regressions as the new level
        type: boolean
      pull-request:
        description: To run a fork's pull request with secrets, its number
      commit:
        description: And the full SHA of the commit that you have reviewed

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}-${{ inputs.pull-request }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  evalkit:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
      actions: read # the baseline's artifact
      pull-requests: write # the comment
      issues: write # the nightly's tracking issue
      checks: write # the verdict on a fork's reviewed commit
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.commit }}
          persist-credentials: false
      - id: evalkit
        uses: ./ # zizmor: ignore[self-repository] `$/` is not yet on for every repository
        with:
          model: ${{ inputs.model }}
          accept: ${{ inputs.accept }}
          pull-request: ${{ inputs.pull-request }}
          commit: ${{ inputs.commit }}
      - name: Keep the baseline
        if: always() && steps.evalkit.outputs.baseline-path != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ steps.evalkit.outputs.baseline-name }}
          path: ${{ steps.evalkit.outputs.baseline-path }}
          if-no-files-found: error
          overwrite: true
      - name: Keep the report
        if: always() && steps.evalkit.outputs.report-dir != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: evalkit-report
          path: ${{ steps.evalkit.outputs.report-dir }}
          overwrite: true
