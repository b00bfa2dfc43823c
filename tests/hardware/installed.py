import os
import sys
from pathlib import Path

SKIPPED = 77


def require_installed(*paths: str) -> None:
    """Ends the script if one is missing: as a failure in CI, and else as skipped."""
    for path in paths:
        if not Path(path).exists():
            print(f"{path} is missing: ./dev test installs it")
            sys.exit(1 if "CUBIST_TEST_REQUIRE" in os.environ else SKIPPED)
