# No pull request triggers this, so code from a fork reaches neither the runner nor the token.
# docs/development/testing.md lists the runner's needs and the repository settings that keep it so.
name: Images on a GPU

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: gpu

jobs:
  gpu:
    name: Replay the recordings, score val_mini, and measure memory
    if: vars.GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    environment: gpu
    timeout-minutes: 180
    env:
      COMPOSE_PROJECT_NAME: objnav-ci
      OBJNAV_COMMIT: ${{ github.sha }}
      OBJNAV_DATA: ${{ vars.OBJNAV_DATA }}
      OBJNAV_PORT: "0"
      HAS_TOKEN: ${{ secrets.MATTERPORT_TOKEN_SECRET != '' }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}

      - name: Build, and replay the reference recordings
        env:
          OBJNAV_TEST_CONTAINERS: gpu
        run: |
          scripts/test -m containers -rA tests/containers
          docker compose build staging objnav vlnce # the tests' images are of a commit of their own

      - name: Fetch habitat-lab 0.1.7, for the recorder's tests
        uses: actions/checkout@v4
        with: {repository: facebookresearch/habitat-lab, ref: v0.1.7, path: habitat-lab, persist-credentials: false}

      - name: Run the habitat tests inside the images
        env:
          OBJNAV_TEST_LAB_017: habitat-lab
        run: scripts/images/test-habitat

      - name: Stage and score val_mini
        if: env.HAS_TOKEN == 'true'
        env:
          MATTERPORT_TOKEN_ID: ${{ secrets.MATTERPORT_TOKEN_ID }}
          MATTERPORT_TOKEN_SECRET: ${{ secrets.MATTERPORT_TOKEN_SECRET }}
          OBJNAV_SPLIT: val_mini
          OBJNAV_SERVE_ARGS: --dataset hm3d_v1 --split val_mini --gpu 0
          OBJNAV_EVAL_ARGS: --agent oracle --out val_mini
        run: |
          docker compose run --rm evaluator
          docker compose run --rm evaluator objnav verify val_mini
          docker compose down
          { echo '~~~json'; cat runs/val_mini/summary.json; printf '\n~~~\n'; } >>"$GITHUB_STEP_SUMMARY"

      - name: Measure GPU memory and RAM for four workers
        run: |
          for service in objnav vlnce; do
            docker compose run --rm --no-deps -T --volume "$PWD/scripts/images:/scripts:ro" "$service" \
              python /scripts/worker_memory.py "$service" >>"$GITHUB_STEP_SUMMARY"
          done

      - name: Remove the containers, and the token with them
        if: always()
        run: docker compose --profile '*' down
