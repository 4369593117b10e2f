"""`python -m lsirm` is the `lsirm` command."""

from lsirm.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
