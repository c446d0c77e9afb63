name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.cpu }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - cpu: x86-64
            runner: ubuntu-24.04
          - cpu: arm64
            runner: ubuntu-24.04-arm
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container:
      image: debian:12
      # A stopped server must be reaped, and a running one needs /dev/shm.
      options: --init --shm-size=2g
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y bzip2 ca-certificates
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: test-logs-${{ matrix.cpu }}
          path: test-logs/
