"""A text file's encoding: Unicode, the one that the user names, or one that chardet is sure of."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from cst_indexer.errors import InputError
from cst_indexer.reading.files import BLOCK_BYTES, open_bytes, undecodable_line

_EVIDENCE_BYTES = 8_000
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CANDIDATES = (
    *(f"cp{page}" for page in (*range(1250, 1259), 850, 852, 866, 874, 932, 949)),
    *("big5hkscs", "euc_jis_2004", "gb18030", "iso8859-2", "iso8859-5", "koi8-r", "koi8-u"),
    *("mac-cyrillic", "mac-roman", "utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le"),
)
_USUAL = "cp1252"
_CONFIDENT = 0.2  # chardet's confidence, which a guess needs unless it is the usual encoding
_LEAD = 1.05  # over any encoding that gives other letters
_SIGNS = re.compile("[\0-\x7f\xa0©®™°º±×§£€–—‘’“”•\xad½¼¾]*")


def check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except (LookupError, ValueError) as error:
        raise InputError(f"--encoding {name!r} is unknown. Try cp1252, mac-roman, cp850 or cp949.") from error


def find_encoding(path: Path, named: str | None) -> str:
    """`named` is for the files that are not Unicode, so that one option serves inputs of both kinds."""
    with open_bytes(path) as file:
        opening = file.read(4)
        file.seek(0)
        evidence = _evidence(file)
    if marked := next((name for mark, name in _MARKS.items() if opening.startswith(mark)), None):
        return marked
    text = evidence.decode(errors="ignore")
    letters, damaged = len(text) - len(text.encode("ascii", "ignore")), len(evidence) - len(text.encode())
    # Other encodings seldom form UTF-8's sequences by chance. Damage is refused later, with its line.
    if b"\0" not in opening and letters >= damaged * (3 if named else 1):
        return "utf-8"
    return named or _guess(path, evidence)


def _evidence(file: IO[bytes]) -> bytes:
    """The first lines that are not plain ASCII, wherever they lie. The rest says nothing of the encoding."""
    evidence = b""
    while block := file.read(2**16) + file.readline(BLOCK_BYTES):
        for line in () if _is_plain(block) else block.splitlines(keepends=True):
            evidence += b"" if _is_plain(line) else line
            if len(evidence) >= _EVIDENCE_BYTES:
                return evidence
    return evidence


def _is_plain(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content


def _guess(path: Path, evidence: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(evidence, True, compat_names=False, include_encodings=_CANDIDATES)
    readings: dict[str, tuple[str, float]] = {}  # by the text that results, likeliest first
    for guess in guesses:
        if name := guess["encoding"]:
            readings.setdefault(evidence.decode(name, "replace"), (name, guess["confidence"]))
    (likeliest, confidence), (_, rival), *_ = *readings.values(), ("", 0.0), ("", 0.0)
    usual = evidence.decode(_USUAL, "replace")
    if usual in readings:
        rivals = max((other for text, (_, other) in readings.items() if text != usual), default=0.0)
        # Signs such as ® belong to no language, so with nothing else they only need to keep up.
        if readings[usual][1] * (_LEAD if _SIGNS.fullmatch(usual) else 1 / _LEAD) > rivals:
            return _USUAL
    if confidence >= max(_CONFIDENT, _LEAD * rival):
        return likeliest
    raise InputError(
        f"{path}, line {undecodable_line(path, 'utf-8')} is not UTF-8, and the file does not show what else "
        "it is. Save it as UTF-8, or name its encoding with --encoding, such as cp1252 (Western Windows, "
        "Latin-1), cp1250 or mac-roman."
    )


def encoding_notes(path: Path, encodings: Sequence[str]) -> tuple[str, ...]:
    old = " and ".join(name for name in dict.fromkeys(encodings) if not name.startswith("utf"))
    note = f"{path} was read as {old}. If its letters look wrong, name the right one with --encoding."
    return (note,) if old else ()
