# The alternatives that settings in .env choose between. Compose has no "if", but a setting can name the
# service that another extends. Nothing here is started: compose.yaml extends the last group, and each group
# extends the one above it.

x-reservation: &reservation {driver: nvidia, capabilities: [gpu]}

# CDI wants one list item for each GPU, and Compose cannot split a setting such as "2,3". So a container
# gets every GPU, and CUDA_VISIBLE_DEVICES chooses among them, in the order that nvidia-smi shows.
x-cdi: &cdi
  deploy:
    resources:
      reservations:
        devices: [{driver: cdi, capabilities: [gpu], device_ids: [nvidia.com/gpu=all]}]

x-build: &build {context: ., dockerfile: images/Dockerfile}

x-arguments: &arguments
  COMMIT: ${OBJNAV_COMMIT:-}
  TOOLS_IMAGE: ${STAGING_BASE_IMAGE:-}
  CONDA_IMAGE: ${OBJNAV_CONDA_IMAGE:-}

x-server-device: &server-device {service: "server-on-${OBJNAV_DEVICE:-gpu}"}

services:
  # --- OBJNAV_DEVICE
  server-on-cpu: {}
  server-on-gpu:
    deploy:
      resources:
        reservations:
          devices: [{<<: *reservation, device_ids: ["${OBJNAV_GPU:-0}"]}]
  server-on-cdi:
    <<: *cdi
    environment: {CUDA_DEVICE_ORDER: PCI_BUS_ID, CUDA_VISIBLE_DEVICES: "${OBJNAV_GPU:-0}"}
  agent-on-cpu: {}
  agent-on-gpu:
    deploy:
      resources:
        reservations:
          devices: [{<<: *reservation, device_ids: ["${OBJNAV_AGENT_GPU:-${OBJNAV_GPU:-0}}"]}]
  agent-on-cdi:
    <<: *cdi
    environment:
      CUDA_DEVICE_ORDER: PCI_BUS_ID
      CUDA_VISIBLE_DEVICES: ${OBJNAV_AGENT_GPU:-${OBJNAV_GPU:-0}}

  # --- OBJNAV_IMAGE, VLNCE_IMAGE and STAGING_IMAGE. What is built here is never pulled, since a registry's
  # namesake is a stranger's. What is pulled is never built, since Compose would build it when a pull fails.
  objnav-image-pulled: {extends: *server-device}
  objnav-image:
    extends: *server-device
    pull_policy: never
    build:
      <<: *build
      args:
        <<: *arguments
        NAME: objnav
        BASE_IMAGE: ${OBJNAV_BASE_IMAGE:-}
        SIMULATOR_IMAGE: ${OBJNAV_SIMULATOR_IMAGE:-}
        HABITAT_SIM_FILE: ${OBJNAV_SIMULATOR_FILE:-}
        HABITAT_SIM_SHA256: ${OBJNAV_SIMULATOR_SHA256:-}
  vlnce-image-pulled: {extends: *server-device}
  vlnce-image:
    extends: *server-device
    pull_policy: never
    build:
      <<: *build
      args:
        <<: *arguments
        NAME: vlnce
        BASE_IMAGE: ${VLNCE_BASE_IMAGE:-}
        SIMULATOR_IMAGE: ${VLNCE_SIMULATOR_IMAGE:-}
        HABITAT_SIM_FILE: ${VLNCE_SIMULATOR_FILE:-}
        HABITAT_SIM_SHA256: ${VLNCE_SIMULATOR_SHA256:-}
  staging-image-pulled: {}
  staging-image:
    pull_policy: never
    build:
      <<: *build
      args: {<<: *arguments, NAME: staging, BASE_IMAGE: "${STAGING_BASE_IMAGE:-}"}
  agent-image:
    extends: agent-on-${OBJNAV_DEVICE:-gpu}
    pull_policy: build # at every run, so that an edit of its requirements is never missed
    build:
      <<: *build
      args:
        <<: *arguments
        NAME: agent
        BASE_IMAGE: ${OBJNAV_AGENT_BASE_IMAGE:-}
        AGENT: ${OBJNAV_AGENT:-template}

  # --- OBJNAV_WORKERS and VLNCE_WORKERS. Replicas cannot share a port of the host.
  objnav-server:
    extends: objnav-image${OBJNAV_IMAGE:+-pulled}
    ports: ["127.0.0.1:${OBJNAV_PORT:-8000}:8000"]
  objnav-servers:
    extends: objnav-image${OBJNAV_IMAGE:+-pulled}
    ports: ["127.0.0.1:${OBJNAV_WORKER_PORTS:-0}:8000"]
    scale: ${OBJNAV_WORKERS:-1}
  vlnce-server:
    extends: vlnce-image${VLNCE_IMAGE:+-pulled}
    ports: ["127.0.0.1:${VLNCE_PORT:-8001}:8000"]
  vlnce-servers:
    extends: vlnce-image${VLNCE_IMAGE:+-pulled}
    ports: ["127.0.0.1:${VLNCE_WORKER_PORTS:-0}:8000"]
    scale: ${VLNCE_WORKERS:-1}
