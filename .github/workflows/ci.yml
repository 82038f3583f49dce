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
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
      - run: make package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages/profmill*.*
