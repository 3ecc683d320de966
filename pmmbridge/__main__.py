from pmmbridge.cli import program

raise SystemExit(program())
