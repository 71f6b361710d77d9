"""`python -m craftzoo`, which is also how Lightning starts the other ranks."""

import sys

from craftzoo.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
