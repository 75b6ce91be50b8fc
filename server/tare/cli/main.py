"""The entry point. Editors wait on `tare serve`, so it starts before anything else is imported."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    # Editors add arguments of their own, such as --clientProcessId, so none is parsed.
    if arguments[:1] == ["serve"] and not {"--help", "-h"} & set(arguments):
        from tare.lsp.server import serve

        serve()
    else:
        from tare.cli.commands import tare

        tare(prog_name="tare")
