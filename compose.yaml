# `docker compose up` stages the data, then serves ObjectNav on port 8000 and its browser page on port 8080.
# Settings are in .env.example, and docs/guides/docker.md explains them. Without an NVIDIA GPU, set OBJNAV_DEVICE=cpu.

# Containers and images are named after the user, so that two users of a host never share one.
name: objnav-${USER:-${LOGNAME:-${PWD:-nobody}}}${SUDO_USER:+-${SUDO_USER:-}}

x-service: &service
  init: true
  # The entrypoint gives up root at once, to become the user who owns this file.
  user: ${OBJNAV_USER:-0}
  cap_drop: [ALL]
  cap_add: [CHOWN, KILL, SETGID, SETUID]
  security_opt: [no-new-privileges:true]

x-objnav-image: &objnav-image ${OBJNAV_IMAGE:-objnav/objnav:${OBJNAV_TAG:-${COMPOSE_PROJECT_NAME}}}

x-further-mount: &further {type: bind, read_only: true, bind: {create_host_path: false}}

x-mounts:
  - &host-file ./compose.yaml:/run/host-file:ro
  - &data ${OBJNAV_DATA:-./data}:/data:ro
  - &cache ${OBJNAV_CACHE:-./cache}:/cache
  - &runs ${OBJNAV_RUNS:-./runs}:/runs
  # Further folders keep the paths that they have on the host, so that links into them still hold.
  - &mount1
    <<: *further
    source: ${OBJNAV_MOUNT:-/dev/null}
    target: ${OBJNAV_MOUNT_AT:-${OBJNAV_MOUNT:-/run/unused1}}
  - &mount2
    <<: *further
    source: ${OBJNAV_MOUNT_2:-/dev/null}
    target: ${OBJNAV_MOUNT_2_AT:-${OBJNAV_MOUNT_2:-/run/unused2}}
  - &mount3
    <<: *further
    source: ${OBJNAV_MOUNT_3:-/dev/null}
    target: ${OBJNAV_MOUNT_3_AT:-${OBJNAV_MOUNT_3:-/run/unused3}}

x-environment: &environment
  OBJNAV_GROUPS:
  OBJNAV_TOKEN:
  # Frames reach the other containers through shared memory, which a socket in this folder hands over.
  OBJNAV_SOCKETS: /cache/sockets

x-server: &server
  <<: *service
  depends_on:
    staging: {condition: service_completed_successfully}
  volumes: [*host-file, *data, *cache, *mount1, *mount2, *mount3, workers:/run/workers]
  restart: unless-stopped
  stop_grace_period: 20s

x-client: &client
  <<: *service
  environment:
    <<: *environment
    OBJNAV_HOST_RUNS: ${OBJNAV_RUNS:-./runs} # so that messages give paths that exist on the host
    OBJNAV_MODEL:
    OBJNAV_MODEL_RETRIES:
    OBJNAV_MODEL_TIMEOUT:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
  extra_hosts: [host.docker.internal:host-gateway] # for a model served on the host
  volumes: [*host-file, *data, *cache, *runs, *mount1, *mount2, *mount3]

x-scorer: &scorer
  <<: *client
  # Not required, so that a run starts on the other workers when one fails.
  depends_on:
    objnav: {condition: service_healthy, required: false}
    vlnce: {condition: service_healthy, required: false}
  healthcheck: {disable: true}
  hostname: scorer # the same each time, so that a run that was killed takes its leases back at once

services:
  staging:
    <<: *service
    extends: {file: compose.choices.yaml, service: "staging-image${STAGING_IMAGE:+-pulled}"}
    image: ${STAGING_IMAGE:-objnav/staging:${OBJNAV_TAG:-${COMPOSE_PROJECT_NAME}}}
    # Some releases of Compose keep a container's old secrets until it is recreated.
    command:
      - sh
      - -c
      - objnav-stage --if-token || { s=$$?; echo "After changing a token, run 'docker compose down'."; exit $$s; }
    environment:
      OBJNAV_CORPORA: ${OBJNAV_CORPORA:-hm3d_v1}
      OBJNAV_GROUPS:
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
    volumes: [*host-file, "${OBJNAV_DATA:-./data}:/data", *mount1, *mount2, *mount3]

  objnav:
    <<: *server
    extends: {file: compose.choices.yaml, service: "objnav-server${OBJNAV_WORKERS:+s}"}
    image: *objnav-image
    command: &objnav-command >-
      worker --host 0.0.0.0 --backend ${OBJNAV_BACKEND:-habitat} ${OBJNAV_SERVE_ARGS:-}
    # `objnav doctor` checks the choices that the server's command makes.
    environment: {<<: *environment, OBJNAV_SERVE_COMMAND: *objnav-command}

  vlnce:
    <<: *server
    profiles: [vlnce]
    extends: {file: compose.choices.yaml, service: "vlnce-server${VLNCE_WORKERS:+s}"}
    image: ${VLNCE_IMAGE:-objnav/vlnce:${OBJNAV_TAG:-${COMPOSE_PROJECT_NAME}}}
    command: &vlnce-command >-
      worker --host 0.0.0.0 --backend ${OBJNAV_BACKEND:-habitat} ${VLNCE_SERVE_ARGS:---dataset sample_vln}
    environment: {<<: *environment, OBJNAV_SERVE_COMMAND: *vlnce-command}

  ui:
    <<: *client
    image: *objnav-image
    pull_policy: never # the server's
    depends_on:
      objnav: {condition: service_healthy}
    command: objnav ui --server ${OBJNAV_SERVER:-http://objnav:8000} --host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:${OBJNAV_UI_PORT:-8080}:8080"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, healthcheck, "http://127.0.0.1:8080/health"]

  evaluator:
    <<: *scorer
    profiles: [evaluator]
    image: *objnav-image
    pull_policy: never
    command: >-
      objnav eval --server ${OBJNAV_SERVER:-http://objnav:8000} ${OBJNAV_EVAL_ARGS:---agent oracle --out oracle}

  agent:
    <<: *scorer
    profiles: [agent]
    extends: {file: compose.choices.yaml, service: agent-image}
    image: objnav/agent:${OBJNAV_TAG:-${COMPOSE_PROJECT_NAME}}-${OBJNAV_AGENT:-template}
    # An option that is given again, in OBJNAV_AGENT_ARGS, wins.
    command: >-
      objnav eval --server ${OBJNAV_SERVER:-http://objnav:8000} --agent agent:MyAgent
      --out ${OBJNAV_AGENT:-template} ${OBJNAV_AGENT_ARGS:-}
    env_file: [{path: "agents/${OBJNAV_AGENT:-template}/.env", required: false}]
    shm_size: 2g # PyTorch's processes share tensors there, and Docker's default is 64 MB
    volumes:
      - *host-file
      - *data
      - *cache
      - *runs
      - *mount1
      - *mount2
      - *mount3
      - ${OBJNAV_WEIGHTS:-./weights}:/weights
      - <<: *further
        source: ${OBJNAV_AGENT_CODE:-./agents/${OBJNAV_AGENT:-template}}
        target: /agent

volumes:
  workers: # the locks by which they take the GPUs in turn
    driver_opts: {type: tmpfs, device: tmpfs}

secrets:
  token_id_given: {environment: MATTERPORT_TOKEN_ID}
  token_secret_given: {environment: MATTERPORT_TOKEN_SECRET}
  mp3d_given: {environment: OBJNAV_MP3D}
  token_id: {file: /dev/null}
  token_secret: {file: /dev/null}
  mp3d: {file: /dev/null}
