name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: Lint, types and tests on Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.13"
          # With arguments, scripts/test runs only pytest.
          - {python: "3.13", arguments: --numprocesses auto -m slow}
          - {python: "3.9", arguments: --numprocesses auto}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: scripts/test ${{ matrix.arguments }}
        env: {OBJNAV_TEST_INSTALLS: "1"}
