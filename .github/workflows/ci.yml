name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --shm-size=1g # for Chromium and MPI
    timeout-minutes: 120
    steps:
      - name: Install what the actions need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/cubist/tidy
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: .ci/run
      - run: ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build/release/packages/*.tar.gz
            build/release/packages/*.deb
            build/release/packages/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: docs
          path: build/docs

  arm:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install what the actions need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates git zstd
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: arm-${{ github.sha }}
          restore-keys: arm-
      - run: ./dev test --arm
