"""stalled_daemon.py LIBRARY STRIDE: shuts down while a daemon thread is held inside a call.

It does so in one child for every STRIDE instructions of that call, and prints the children's exit statuses.
"""

import ctypes
import os
import sys
import threading

NEVER_STALLED = 3
MOST_STEPS = 20_000

library = ctypes.CDLL(sys.argv[1])
statuses = []
for step in range(1, MOST_STEPS, int(sys.argv[2])):
    if os.fork() == 0:
        library.prepare()
        threading.Thread(target=library.stall_at, args=(ctypes.c_long(step),), daemon=True).start()
        library.wait_until_stalled()
        sys.exit()
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status == NEVER_STALLED:
        break
    statuses.append(status)
print(statuses)
