"""What a source is called."""

import os
import unicodedata
from pathlib import Path

from cst_indexer.errors import InputError


def source_name(path: str | os.PathLike[str]) -> str:
    """The file's or folder's name up to its first dot."""
    name = Path(os.path.normpath(Path(path).absolute())).name.lstrip(".").partition(".")[0]
    if not name:
        raise InputError(f"{path} gives a source no name. Write it as NAME=PATH.")
    return unicodedata.normalize("NFC", name)


def parse_source(argument: str) -> tuple[str, Path]:
    """`NAME=PATH`, or a path alone, which may itself contain `=`."""
    name, equals, path = argument.partition("=")
    if not equals or "/" in name or os.sep in name or Path(argument).exists():
        return source_name(argument), Path(argument).expanduser()
    if not name.strip() or not path:
        raise InputError(f"{argument!r} is not a source. Write PATH or NAME=PATH.")
    return name.strip(), Path(path).expanduser()
