"""The command line's grammar."""

import click


@click.group()
@click.version_option(package_name="tare-ls", message="tare %(version)s")
def tare() -> None:
    """A coding agent that shows, weighs and lets you change what the model gets."""
