from staging.cli import main

main(prog_name="objnav-stage")
