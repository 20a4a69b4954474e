"""`python -m rlsspec`."""

import sys

from rlsspec.cli import main

sys.exit(main())
