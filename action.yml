name: evalkit
description: Tells you whether a change made your AI agent worse.
branding:
  icon: check-circle
  color: green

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
  pass-at-1:
    description: The share of trials that pass, from 0 to 1.
  pass-hat-k:
    description: The chance that all k trials of a case pass.
  steps:
    description: Model calls in a trial, on average.
  cost-usd:
    description: The agent's cost for a trial, on average.
  report-dir:
    description: The folder that holds the reports.
  baseline-path:
    description: The file to upload as the baseline. Empty unless this run produced one.
  baseline-name:
    description: The name to give the baseline's artifact.
  will-run:
    description: "`true` if there are trials to run."

runs:
  using: docker
  image: Dockerfile
