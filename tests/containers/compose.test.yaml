services:
  archives:
    image: objnav/staging:${TEST_TAG}
    pull_policy: never
    init: true
    command:
      - python
      - -c
      - |
        from pathlib import Path
        from tests.staging.helpers import ArchiveServer, served_path
        files = {served_path(file.name): file.read_bytes() for file in Path("archives").iterdir()}
        ArchiveServer(files, "127.0.0.1", 8000).serve_forever()
    working_dir: /source
    volumes: [./tests:/source/tests:ro, ./archives:/source/archives:ro]
    network_mode: none
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8000))"]
      interval: 1s
      retries: 120
  staging:
    depends_on:
      archives: {condition: service_healthy}
    environment: {OBJNAV_SOURCES: /sources.json}
    volumes: [./sources.json:/sources.json:ro]
    network_mode: service:archives
