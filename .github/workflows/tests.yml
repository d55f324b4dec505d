# This has been checked with actionlint, but it has never run: see docs/platforms.md.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # A dependency's new release may drop a platform's wheels at any time.
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test

  plain-install:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.14"]
        include:
          - { runner: macos-15-intel, python: "3.11" }
          - { runner: windows-11-arm, python: "3.13" }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install --prefer-binary .
      - run: foveal demo
      - run: python tests/platforms/start_daemon.py foveal
      - run: pip install --prefer-binary pytest hypothesis pillow
      - run: >-
          pytest tests/common tests/calibration tests/device/stream tests/device/vision
          tests/device/daemon/web/test_api.py tests/device/daemon/web/test_send_only.py

  slow:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        target: [wheels, vm]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make ${{ matrix.target }}
