#!/bin/sh
# Runs as root while the image is built, before requirements.txt is installed. Add system packages here.
set -eu

# It must leave a `python` of 3.9 or later, with pip. NVIDIA's CUDA images have none.
if ! python -m pip --version; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python-is-python3 python3-pip
    rm -rf /var/lib/apt/lists/*
fi
