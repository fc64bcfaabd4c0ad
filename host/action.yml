name: evalkit on the host
description: The evalkit action without its container, for agents that need the job's own toolchain.

inputs:
  config:
    description: The config file.
    default: evalkit.yaml
  github-token:
    description: Reads baselines and writes the comment.
    default: ${{ github.token }}
  set:
    description: "`smoke`, `full` or a tag. By default the event decides."
  k:
    description: Trials of each case. By default 2 for smoke and 5 for full.
  model:
    description: A model to use in place of the config's.
  setup:
    description: A command that installs the agent's dependencies, apart from evalkit's own.
  name:
    description: Tells apart the suites or matrix legs of one repository.
  shard:
    description: "`I/N` runs one part of the trials and leaves the verdict to a job with `merge`."
  merge:
    description: A folder that holds the shards' folders.
  accept:
    description: "`true` accepts this run's regressions as the new level."
    default: "false"
  plan-only:
    description: "`true` runs no trial, and only sets `will-run`."
    default: "false"
  batch:
    description: "`true` judges through the Batch API, at half the price."
    default: "false"
  webhook:
    description: A Slack-compatible URL that hears of nightly regressions.
  pull-request:
    description: On workflow_dispatch, the number of the fork's pull request that a maintainer has reviewed.
  commit:
    description: The full SHA of the commit that they reviewed.
  out:
    description: The folder for the reports.
    default: evalkit-out

outputs:
  verdict:
    description: "`pass`, `regression`, `incomplete` or `skipped`."
    value: ${{ steps.evalkit.outputs.verdict }}
  pass-at-1:
    description: The share of trials that pass, from 0 to 1.
    value: ${{ steps.evalkit.outputs.pass-at-1 }}
  pass-hat-k:
    description: The chance that all k trials of a case pass.
    value: ${{ steps.evalkit.outputs.pass-hat-k }}
  steps:
    description: Model calls in a trial, on average.
    value: ${{ steps.evalkit.outputs.steps }}
  cost-usd:
    description: The agent's cost for a trial, on average.
    value: ${{ steps.evalkit.outputs.cost-usd }}
  report-dir:
    description: The folder that holds the reports.
    value: ${{ steps.evalkit.outputs.report-dir }}
  baseline-path:
    description: The file to upload as the baseline. Empty unless this run produced one.
    value: ${{ steps.evalkit.outputs.baseline-path }}
  baseline-name:
    description: The name to give the baseline's artifact.
    value: ${{ steps.evalkit.outputs.baseline-name }}
  will-run:
    description: "`true` if there are trials to run."
    value: ${{ steps.evalkit.outputs.will-run }}

runs:
  using: composite
  steps:
    # Once a job, and off the PATH: the agent sees the job's Python and none of evalkit's packages.
    - name: Install evalkit
      shell: bash
      run: |
        home=$RUNNER_TEMP/evalkit-action
        [ ! -x "$home/bin/evalkit" ] || exit 0
        for python in python3 /usr/bin/python3 python3.{14,13,12,11}; do
          if "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -I -m venv "$home"
            exec sh "$GITHUB_ACTION_PATH/install.sh" "$home/bin/python"
          fi
        done
        echo "::error::evalkit needs Python 3.11 or later, with venv. Add actions/setup-python before this step."
        exit 1
    - name: Run evalkit
      id: evalkit
      shell: bash
      # -E: the job's PYTHONPATH is for the agent, and could put its modules in the place of evalkit's.
      run: exec "$RUNNER_TEMP/evalkit-action/bin/python" -E -P -m entrypoint
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_SET: ${{ inputs.set }}
        INPUT_K: ${{ inputs.k }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_PLAN_ONLY: ${{ inputs.plan-only }}
        INPUT_BATCH: ${{ inputs.batch }}
        INPUT_WEBHOOK: ${{ inputs.webhook }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_COMMIT: ${{ inputs.commit }}
        INPUT_OUT: ${{ inputs.out }}
