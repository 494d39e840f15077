"""The Datasette plugin. Datasette finds its hooks here."""

from datasette.version import __version__

# The plugin extends classes that Datasette does not keep from one series to the next.
if __version__.split(".")[:2] == ["0", "65"]:
    from .hooks import *  # noqa: F403
else:
    from .unsupported import *  # noqa: F403
