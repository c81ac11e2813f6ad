"""Failures that a user can act on. The message names the place, the cause and what to do."""

from importlib import import_module
from types import ModuleType


class CstError(Exception):
    """The job could not be done."""


class InputError(CstError, ValueError):
    """A file, an option or a query is wrong."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CstError(
            f"This needs the `{extra}` extra. In the project's folder: pip install '.[{extra}]'"
        ) from error
