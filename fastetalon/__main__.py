"""`python -m fastetalon`."""

import sys

from fastetalon.cli import main

if __name__ == "__main__":
    sys.exit(main())
