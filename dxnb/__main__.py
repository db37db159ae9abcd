"""`python -m dxnb` is the `dxnb` command."""

import sys

from dxnb.cli.command import main

if __name__ == "__main__":
    sys.exit(main())
