import sys

from dialogrank.cli.main import main

sys.exit(main())
