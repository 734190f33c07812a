from boltproxy.cli import main

main(prog_name="boltproxy")
