"""What Python itself sees, to compare the recorded stacks with."""

import json
import sys


def report():
    """Prints the caller's stack, and returns a size to allocate."""
    frame, stack = sys._getframe(1), []
    while frame:
        stack.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    print(json.dumps(stack))
    return 1
