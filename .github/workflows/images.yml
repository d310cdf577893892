name: Images on the CPU

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "23 3 * * 1" # Debian's packages and conda's channels move even when the code does not

permissions:
  contents: read

concurrency:
  group: images-${{ github.ref }}
  cancel-in-progress: true

jobs:
  images:
    name: Build, and run the container tests and the habitat tests
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      OBJNAV_TEST_CONTAINERS: cpu
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13", cache: pip}
      - name: Install actionlint, for the test of these workflows
        run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >>"$GITHUB_PATH"
      - run: scripts/test -m containers -rA tests/containers

      - name: Fetch habitat-lab 0.1.7, for the recorder's tests
        uses: actions/checkout@v4
        with: {repository: facebookresearch/habitat-lab, ref: v0.1.7, path: habitat-lab, persist-credentials: false}

      - name: Run the habitat tests inside the images
        env:
          OBJNAV_TEST_LAB_017: habitat-lab
          OBJNAV_DEVICE: cpu
        run: scripts/images/test-habitat
