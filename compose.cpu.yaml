# The same as OBJNAV_DEVICE=cpu in .env, but only for the commands that name it:
#   docker compose -f compose.yaml -f compose.cpu.yaml up
services:
  objnav:
    deploy: !reset null
  vlnce:
    deploy: !reset null
  agent:
    deploy: !reset null
