"""The `sayso` command, forked with its imports done. That saves seconds at every start."""

# ruff: noqa: E402
import gc
import os
import sys

gc.disable()  # It would find nothing, and double the time of the imports.

import alembic.command  # noqa: F401
import anthropic.resources  # noqa: F401
import httpcore2  # noqa: F401

import sayso_handlers.serve  # noqa: F401
from sayso_handlers.cli import main

gc.freeze()  # Or each fork's first collection would copy the whole heap.
gc.enable()


def launch(arguments, environment, folder, log):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.argv = ["sayso", *arguments]
    main()
