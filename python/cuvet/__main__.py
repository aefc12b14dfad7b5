"""`cuvet` and `python -m cuvet`, which replace themselves with the real command."""

import os
import signal
import sys

from cuvet import PROGRAM


def original_environment() -> dict[bytes, bytes]:
    """Python sets LC_CTYPE at start-up if the locale is C, and the program that cuvet runs must not see that."""
    environment = {name: value for name, value in os.environb.items() if name != b"LC_CTYPE"}
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return environment | {name: value for name, _, value in entries if name == b"LC_CTYPE"}


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(PROGRAM, ["cuvet", *sys.argv[1:]], original_environment())
    except OSError as error:
        print(f"cuvet: cannot run {PROGRAM}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
