#!/usr/bin/env python3
"""Runs the hmmtrace that lies beside this file."""
import os
import signal
import sys

# Python ignores these, and exec would pass that on.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
program = os.path.join(os.path.dirname(os.path.realpath(__file__)), "hmmtrace")
os.execv(program, [program] + sys.argv[1:])
