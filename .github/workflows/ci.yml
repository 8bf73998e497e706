name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash  # which sets pipefail, so that tee hides no failure

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: pip install -e ".[dev]"
      - run: ruff check . && ruff format --check . && mypy --strict fastetalon
      - run: xvfb-run --auto-servernum pytest

  speed:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -e ".[dev]" && mkdir results
      - name: Check for regressions
        run: python -m tools.check_speed | tee results/check.txt
      - name: Record a baseline for this runner
        if: ${{ !cancelled() }}
        run: |
          cp tools/speed_baseline.json results/
          python -m tools.check_speed --record --baseline results/speed_baseline.json
      - name: Profile the main paths
        if: ${{ !cancelled() }}
        run: >
          python -m tools.profile_case 'Recognizer\.(predict\[500|recognize\[65|find\[960)'
          -o results/profile.prof | tee results/profile.txt
      - name: Run the quick benchmarks
        if: ${{ !cancelled() }}
        run: |
          pytest benchmarks --benchmark-quiet --benchmark-json=results/quick.json
          python -m tools.report results/quick.json -o results/report.md --chart results/speed.png
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: speed
          path: results/
