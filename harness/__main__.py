"""`python -m harness` is `rooms-harness`."""

import sys

from harness.cli import main

sys.exit(main())
