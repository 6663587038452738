name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/remesh-ci
            ~/.cache/remesh-testbed
          key: tools-${{ runner.os }}-${{ hashFiles('.ci/run', 'test/testbed/binaries/*.go') }}
      # It runs make lint and make test. The runner's image brings conda and Node.
      # The objects recorded from real injectors are not in the repository; under CI=true their tests fail and do not skip.
      - run: CI=false PATH="$PATH:$CONDA/bin" bash .ci/run
