name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install every tool, then make test
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq debian-archive-keyring
          sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
          sudo env PATH="$PATH:$CONDA/bin" CI=true bash .ci/run
