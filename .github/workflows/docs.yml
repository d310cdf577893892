# Publishes the manual and the leaderboard. No pull request triggers this, because it may use the GPU runner,
# which has the licensed data. docs/development/testing.md has the repository settings.
name: Site

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: site

jobs:
  leaderboard:
    name: Replay the packs
    runs-on: ${{ vars.GPU_RUNNER == 'true' && fromJSON('["self-hosted", "linux", "gpu"]') || 'ubuntu-24.04' }}
    timeout-minutes: 360
    env:
      OBJNAV_DATA: ${{ vars.GPU_RUNNER == 'true' && vars.OBJNAV_DATA || 'data' }}
      OBJNAV_CACHE: cache
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: actions/cache@v4
        with:
          path: cache/leaderboard # scores only, and nothing of the scenes
          key: replays-${{ hashFiles('objnav/**/*.py') }}-${{ hashFiles('results/*.zip') }}
          restore-keys: replays-${{ hashFiles('objnav/**/*.py') }}-
      - run: scripts/setup
      - run: .venv/bin/python scripts/replay_results.py --stage-only
      - name: Build the leaderboard
        # Status 1 means that a pack failed. The site lists it as failed, and is still published.
        run: |
          .venv/bin/objnav leaderboard results/*.zip --papers results/papers.csv --out leaderboard || [ $? = 1 ]
          test -f leaderboard/index.html
      - uses: actions/upload-artifact@v4
        with: {name: leaderboard, path: leaderboard}

  build:
    name: Build the site in strict mode
    needs: leaderboard
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13", cache: pip}
      - run: scripts/setup docs
      - run: .venv/bin/mkdocs build --strict
        env:
          REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/download-artifact@v4
        with: {name: leaderboard, path: site/leaderboard}
      - uses: actions/upload-pages-artifact@v3
        with: {path: site}

  publish:
    name: Publish the site
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v4
        id: pages
