"""Runs the commands in a JSON file one after another, so that a test imports PyTorch only once."""

import json
import sys
from pathlib import Path

from craftzoo.cli.main import main

if __name__ == "__main__":
    sys.exit(max(main(words) for words in json.loads(Path(sys.argv[1]).read_text())))
