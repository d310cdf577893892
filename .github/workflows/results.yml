# Checks a submitted pack. This runs on GitHub's runners, which have no licensed data.
name: Results

on:
  pull_request:
    paths: ["results/**", "objnav/**", "staging/**", "scripts/replay_results.py"]

permissions:
  contents: read

concurrency:
  group: results-${{ github.ref }}
  cancel-in-progress: true

jobs:
  replay:
    name: Replay the packs that need no licence
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13", cache: pip}
      - run: scripts/setup
      - run: .venv/bin/python scripts/replay_results.py
      - run: .venv/bin/objnav leaderboard results/*.zip --papers results/papers.csv --out leaderboard
      - name: Keep a preview of the leaderboard
        uses: actions/upload-artifact@v4
        with: {name: leaderboard, path: leaderboard}
