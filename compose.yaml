# `docker compose up` stages the data, then serves ObjectNav on port 8000 and its browser page on port 8080.
# Settings are in .env.example, and docs/docker.md explains them. Without an NVIDIA GPU, add compose.cpu.yaml.
name: objnav

x-service: &service
  pull_policy: never # these images are built here, and a registry's namesake is a stranger's
  init: true
  # The entrypoint gives up root at once, to become the user who owns this file.
  user: ${OBJNAV_USER:-0}
  cap_drop: [ALL]
  cap_add: [CHOWN, KILL, SETGID, SETUID]
  security_opt: [no-new-privileges:true]

x-mounts:
  - &host-file ./compose.yaml:/run/host-file:ro
  - &data ${OBJNAV_DATA:-./data}:/data:ro
  - &cache ${OBJNAV_CACHE:-./cache}:/cache
  - &runs ${OBJNAV_RUNS:-./runs}:/runs

x-after-staging: &after-staging
  staging: {condition: service_completed_successfully}

x-server: &server
  <<: *service
  depends_on: *after-staging
  environment: [OBJNAV_TOKEN]
  volumes: [*host-file, *data, *cache]
  restart: unless-stopped
  stop_grace_period: 20s
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, device_ids: ["${OBJNAV_GPU:-0}"], capabilities: [gpu]}

x-client: &client
  <<: *service
  image: objnav/objnav:${OBJNAV_TAG:-local}
  depends_on:
    objnav: {condition: service_healthy}
  environment:
    [OBJNAV_TOKEN, OBJNAV_MODEL, OBJNAV_MODEL_RETRIES, OBJNAV_MODEL_TIMEOUT, OPENAI_API_KEY, OPENAI_BASE_URL]
  extra_hosts: [host.docker.internal:host-gateway] # for a model served on the host
  volumes: [*host-file, *data, *cache, *runs]

services:
  staging:
    <<: *service
    image: objnav/staging:${OBJNAV_TAG:-local}
    build:
      context: .
      dockerfile: images/staging/Dockerfile
      args:
        - COMMIT=${OBJNAV_COMMIT:-}
        - BASE_IMAGE=${STAGING_BASE_IMAGE:-python:3.12.11-slim-bookworm}
    # Some releases of Compose keep a container's old secrets until it is made anew.
    command:
      - sh
      - -c
      - objnav-stage --if-token || { s=$$?; echo "After changing a token, run 'docker compose down'."; exit $$s; }
    environment:
      OBJNAV_CORPORA: ${OBJNAV_CORPORA:-hm3d_v1}
      OBJNAV_SPLIT:
      OBJNAV_SEMANTICS:
      OBJNAV_ARCHIVES:
      OBJNAV_SOURCES:
      OBJNAV_ACCEPT_SHA256:
      MATTERPORT_TOKEN_ID_FILE: /run/secrets/token_id
      MATTERPORT_TOKEN_SECRET_FILE: /run/secrets/token_secret
      OBJNAV_MP3D_FILE: /run/secrets/mp3d
    # A secret whose variable is unset would fail `up`, so each has an empty twin to take its place.
    secrets:
      - {target: token_id, source: "token_id${MATTERPORT_TOKEN_ID:+_given}"}
      - {target: token_secret, source: "token_secret${MATTERPORT_TOKEN_SECRET:+_given}"}
      - {target: mp3d, source: "mp3d${OBJNAV_MP3D:+_given}"}
    volumes: [*host-file, "${OBJNAV_DATA:-./data}:/data"]

  objnav:
    <<: *server
    image: objnav/objnav:${OBJNAV_TAG:-local}
    build:
      context: .
      dockerfile: images/objnav/Dockerfile
      args:
        - COMMIT=${OBJNAV_COMMIT:-}
        - BASE_IMAGE=${OBJNAV_BASE_IMAGE:-python:3.9.23-slim-bookworm}
        - SIMULATOR_IMAGE=${OBJNAV_SIMULATOR_IMAGE:-published-simulator}
    command: objnav serve --host 0.0.0.0 --backend ${OBJNAV_BACKEND:-habitat} ${OBJNAV_SERVE_ARGS:-}
    ports: ["127.0.0.1:${OBJNAV_PORT:-8000}:8000"]

  vlnce:
    <<: *server
    profiles: [vlnce]
    image: objnav/vlnce:${OBJNAV_TAG:-local}
    build:
      context: .
      dockerfile: images/vlnce/Dockerfile
      args:
        - COMMIT=${OBJNAV_COMMIT:-}
        - BASE_IMAGE=${VLNCE_BASE_IMAGE:-python:3.8.20-slim-bookworm}
        - SIMULATOR_IMAGE=${VLNCE_SIMULATOR_IMAGE:-published-simulator}
    command: >-
      objnav serve --host 0.0.0.0 --backend ${OBJNAV_BACKEND:-habitat} ${VLNCE_SERVE_ARGS:---dataset sample_vln}
    ports: ["127.0.0.1:${VLNCE_PORT:-8001}:8000"]

  ui:
    <<: *client
    command: objnav ui --server ${OBJNAV_SERVER:-http://objnav:8000} --host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:${OBJNAV_UI_PORT:-8080}:8080"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, healthcheck, "http://127.0.0.1:8080/health"]

  evaluator:
    <<: *client
    profiles: [evaluator]
    command: >-
      objnav eval --server ${OBJNAV_SERVER:-http://objnav:8000} ${OBJNAV_EVAL_ARGS:---agent oracle --out oracle}
    healthcheck: {disable: true}

secrets:
  token_id_given: {environment: MATTERPORT_TOKEN_ID}
  token_secret_given: {environment: MATTERPORT_TOKEN_SECRET}
  mp3d_given: {environment: OBJNAV_MP3D}
  token_id: {file: /dev/null}
  token_secret: {file: /dev/null}
  mp3d: {file: /dev/null}
