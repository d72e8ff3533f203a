"""`python -m mixnorm` is the `mixnorm` command."""

import sys

from mixnorm.cli import main

if __name__ == "__main__":
    sys.exit(main())
