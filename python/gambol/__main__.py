"""The `gambol` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command looks after Ctrl-C itself, and Python's handler would not run until it had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
