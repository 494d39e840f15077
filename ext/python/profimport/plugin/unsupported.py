"""The only hooks under a Datasette that the plugin was not written for. They say so."""

from __future__ import annotations

import click
from datasette import hookimpl
from datasette.version import __version__

MESSAGE = (
    f"profimport's pages need Datasette 0.65, and this is {__version__}. "
    "Install 'datasette>=0.65,<0.66' to use them."
)


@hookimpl
def register_commands(cli: click.Group) -> None:
    @cli.command("profimport", context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1)
    def refuse(arguments: tuple[str, ...]) -> None:
        """Serve profiler traces (needs Datasette 0.65)"""
        raise click.ClickException(MESSAGE)


@hookimpl
def startup() -> None:
    click.echo(MESSAGE, err=True)
