"""Where an index's inputs lie, so that the nightly job needs no arguments."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    sources: dict[str, str]  # name → absolute path
    links: tuple[str, ...]
    columns: dict[str, tuple[str, ...]]  # those that the user named, by role
    stamp: str  # differs whenever one of the files may have changed

    @classmethod
    def of(cls, sources: dict[str, Path], links: list[Path], columns: dict[str, tuple[str, ...]]) -> "Origin":
        stamp = hashlib.sha256()
        for path in dict.fromkeys(path.absolute() for path in (*sources.values(), *links)):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.exists():  # the reader says what is missing
                    status = file.stat()
                    facts = str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns
                    stamp.update(ascii(facts).encode())
        paths = {name: str(path.absolute()) for name, path in sources.items()}
        return cls(
            paths, tuple(dict.fromkeys(str(path.absolute()) for path in links)), columns, stamp.hexdigest()
        )
