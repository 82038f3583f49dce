name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: debian:12 # it packages LLVM 14, 16, 19 and 22 side by side
    timeout-minutes: 40
    steps:
      # Without git the checkout is no repository, and the tests cannot clone it.
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      # CI fails on a skipped test, so it needs clang 18 and 23, and a rustc with a profile runtime.
      - uses: mamba-org/setup-micromamba@v2
      - uses: dtolnay/rust-toolchain@stable
      - run: .ci/run
      - run: make package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages/profmill*.*
