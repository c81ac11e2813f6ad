"""Where a server is, and how to be let in."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import SplitResult, unquote, urlsplit

from cst_indexer.errors import InputError

Engine = Literal["elasticsearch", "opensearch"]

_ALIAS = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")
_DATA_STREAMS = "logs", "metrics", "synthetics"
_PORTS = {"http": 80, "https": 443}
_SUPERUSERS = {"elasticsearch": "elastic", "opensearch": "admin"}


@dataclass(frozen=True)
class Credentials:
    """What is left out is read from the environment, as `CST_API_KEY`, `CST_CA_FILE` and so on."""

    api_key: str | None = field(default=None, repr=False)
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    ca_file: str | Path | None = None
    allow_http: bool = False  # send a secret unencrypted to another machine

    @property
    def has_secret(self) -> bool:
        return bool(self.api_key or self.password)

    def completed(self) -> "Credentials":
        """A secret that is given outright hides those of the environment."""
        setting = os.environ.get
        return Credentials(
            self.api_key if self.has_secret or self.username else setting("CST_API_KEY"),
            self.username or setting("CST_USERNAME"),
            self.password if self.has_secret else setting("CST_PASSWORD"),
            self.ca_file or setting("CST_CA_FILE"),
            self.allow_http or setting("CST_ALLOW_HTTP", "").lower() in ("1", "true", "yes"),
        )


FROM_THE_ENVIRONMENT = Credentials()


@dataclass(frozen=True)
class Server:
    """An alias on a server. A name and a password in the URL move to the credentials."""

    url: str
    alias: str
    engine: Engine = "elasticsearch"
    credentials: Credentials = field(default=FROM_THE_ENVIRONMENT, compare=False)

    def __post_init__(self) -> None:
        if self.engine not in get_args(Engine):
            raise InputError(f"There is no engine {self.engine!r}. Choose elasticsearch or opensearch.")
        self._check_alias()
        parts, given = _split(self.url), self.credentials
        if not given.has_secret:
            username, password = unquote(parts.username or ""), unquote(parts.password or "")
            given = replace(given, username=given.username or username, password=password)
        host = f"[{parts.hostname}]" if ":" in str(parts.hostname) else parts.hostname
        url = f"{parts.scheme}://{host}:{parts.port or _PORTS[parts.scheme]}{parts.path.rstrip('/')}"
        object.__setattr__(self, "url", url)
        object.__setattr__(self, "credentials", given)

    def _check_alias(self) -> None:
        if not _ALIAS.fullmatch(self.alias) or "--" in self.alias:
            raise InputError(
                f"{self.alias!r} cannot be an alias. Use up to 200 lower-case letters, digits, dots, "
                "underscores and single hyphens, and begin with a letter or a digit."
            )
        if self.engine == "elasticsearch" and self.alias.partition("-")[0] in _DATA_STREAMS:
            raise InputError(
                f"Elasticsearch keeps names like {self.alias}-* for data streams. Choose another alias."
            )

    def authorization(self, credentials: Credentials) -> dict[str, str]:
        """The header that carries the secret, if there is one and it can travel safely."""
        if not credentials.has_secret:
            return {}
        if not (credentials.allow_http or self.url.startswith("https:") or _is_loopback(self.url)):
            raise InputError(
                f"The password or API key would travel to {self.url} unencrypted, so it was not sent. "
                "Use https, or on a network that you trust, --allow-http (or CST_ALLOW_HTTP=1)."
            )
        if not credentials.api_key:
            login = f"{credentials.username or _SUPERUSERS[self.engine]}:{credentials.password}"
            return {"authorization": f"Basic {b64encode(os.fsencode(login)).decode()}"}
        if not re.fullmatch(r"[!-~]+", credentials.api_key.strip()):
            raise InputError("The API key has spaces or special characters. Give its `encoded` form.")
        return {"authorization": f"ApiKey {credentials.api_key.strip()}"}


def _split(url: str) -> SplitResult:
    """The error never quotes the URL: there is no telling which part of a malformed one is the password."""
    try:
        parts = urlsplit(url.strip())
        stray = parts.query or parts.fragment or "@" in parts.path
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and not stray:
            return parts
    except ValueError:
        pass
    raise InputError("The server's URL is not of the form https://HOST:PORT or http://HOST:PORT.")


def _is_loopback(url: str) -> bool:
    host = str(urlsplit(url).hostname)
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
