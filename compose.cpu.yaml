# For hosts without an NVIDIA GPU: the same images and habitat, rendering on the CPU through Mesa.
#   docker compose -f compose.yaml -f compose.cpu.yaml up
services:
  objnav:
    deploy: !reset null
  vlnce:
    deploy: !reset null
