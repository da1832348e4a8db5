"""`python -m harness` is `rooms-harness`."""

import sys

from harness.commands import main

sys.exit(main())
