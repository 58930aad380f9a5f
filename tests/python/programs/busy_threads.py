"""Daemon threads call malloc without the GIL, while the main thread exits or first forks.

Usage: busy_threads.py exit|fork
"""

import ctypes
import os
import sys
import threading
import warnings

warnings.simplefilter("ignore")  # About forks in a process that has threads.
libc = ctypes.CDLL(None)
started = threading.Semaphore(0)


def in_libc(depth):
    if depth:
        return in_libc(depth - 1)
    # glob allocates for each name, all in one call, so it goes on while Python finalizes.
    found = ctypes.create_string_buffer(256)
    started.release()
    while True:
        libc.glob(b"/usr/lib/*/*", 0, None, found)
        libc.globfree(found)


def in_python():
    started.release()
    while True:
        eval(compile("[str(n) * n for n in range(100)]", "<churn>", "eval"))


jobs = [(in_libc, [0]), (in_libc, [400]), (in_libc, [20]), (in_python, [])]
for job, arguments in jobs:
    threading.Thread(target=job, args=arguments, daemon=True).start()
for _ in jobs:
    started.acquire()
for _ in range(4 if sys.argv[1] == "fork" else 0):
    child = os.fork()
    if child == 0:
        kept = [str(n) * n for n in range(300)]
        sys.exit(7)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
print("done")
