"""The script that `cuvet run` starts. It takes on the state of the pytest that launched it, then runs the session."""

import marshal
import os
import sys


def main() -> int:
    folder = sys.argv[1]
    with open(os.path.join(folder, "launch"), "rb") as file:
        launch = marshal.load(file)
    # cuvet's own standard error goes to a file, but the tests must have the real one.
    os.dup2(launch["stderr"], 2)
    os.close(launch["stderr"])
    sys.path[:], sys.argv[:] = launch["path"], launch["argv"]

    from cuvet.pytest_plugin.session import run_session

    return run_session(folder, launch["args"], launch["plugins"])


if __name__ == "__main__":
    sys.exit(main())
