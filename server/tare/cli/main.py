"""The entry point. Editors wait on `tare serve`, so it starts before anything else is imported."""

import gc
import sys


def main() -> None:
    # Imports and sessions make many objects and free few. At the usual rate, looking for cycles
    # among them takes a fifth of the start-up and stalls the event loop later.
    gc.set_threshold(100_000, 20, 20)
    arguments = sys.argv[1:]
    # Editors add arguments of their own, such as --clientProcessId, so none is parsed.
    if arguments[:1] == ["serve"] and not {"--help", "-h"} & set(arguments):
        from tare.lsp.server import serve

        serve()
    else:
        from tare.cli.commands import tare

        tare(prog_name="tare")
