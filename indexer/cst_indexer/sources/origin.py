"""Where an index's inputs lie, so that the nightly job needs no arguments."""

from dataclasses import dataclass, field

import pyarrow as pa


@dataclass(frozen=True)
class Origin:
    sources: dict[str, str]  # name → absolute path; a source that came from Python has none
    links: tuple[pa.Table | str, ...]  # in order: absolute paths, and the links that came from Python
    columns: dict[str, tuple[str, ...]]  # those that the user named, by role
    stamps: dict[str, str] = field(default_factory=dict)  # by path; differs if its content may have changed
    encoding: str | None = None

    @property
    def paths(self) -> list[str]:
        return [*self.sources.values(), *(each for each in self.links if isinstance(each, str))]

    def changed(self, earlier: "Origin") -> set[str]:
        """The paths, of sources and of links, that may not read as they did."""
        alike = (self.columns, self.encoding) == (earlier.columns, earlier.encoding)
        return {path for path, stamp in self.stamps.items() if not alike or stamp != earlier.stamps.get(path)}

    def unchanged_sources(self, earlier: "Origin") -> set[str]:
        """The names of the sources that need not be read again."""
        changed = self.changed(earlier)
        return {
            name
            for name, path in self.sources.items()
            if path == earlier.sources.get(name) and path not in changed
        }
