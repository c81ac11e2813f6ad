"""Requests to one server: tried again while it is busy, and explained when they fail."""

import ssl
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

import orjson

from cst_indexer.errors import CstError, InputError
from cst_indexer.servers.address import Credentials, Server
from cst_indexer.servers.dialects import DIALECTS, Call, Json, Unreachable, WrongEngine

Result = TypeVar("Result")

PAUSES = (0.1, 0.2, 0.5, 1, 2, 4, 8, 16, 30)
"""Seconds before each further try of a request that the server is too busy for."""

LOOKUP_SECONDS, _WORK_SECONDS = 30, 300

_RECONNECTIONS = 4
_BUSY = 429, 502, 503, 504
_ADVICE = {
    401: "Set CST_API_KEY, or CST_USERNAME and CST_PASSWORD; or give the options of these names.",
    403: "The user needs `read` and `view_index_metadata` on ALIAS*, and to write, `manage` and `write`.",
    413: "A document is larger than the server's http.max_content_length.",
    429: "It stayed too busy. Try again later.",
}
SERVERLESS = "Elastic Cloud Serverless is not supported. Use a hosted or a self-managed cluster."
_UNSIGNED = (
    "Amazon's signed requests (SigV4) are not supported, and so neither is OpenSearch Serverless. Use a "
    "domain whose fine-grained access control lets in a user with a password."
)


class Refused(CstError):
    """The server answered with an error."""

    def __init__(self, connection: "Connection", what: str, status: int, answer: Any) -> None:
        self.status, self.kind, reason = status, *_cause(answer)
        self.passing = status in _BUSY and self.kind != "cluster_block_exception"
        advice = "Free some of its disk." if "disk" in reason else _ADVICE.get(status, "")
        if "serverless mode" in reason:  # for a key that may not ask the server what it is
            advice = SERVERLESS
        elif status in (401, 403) and _wants_signature(answer):
            advice = _UNSIGNED
        elif status in (401, 403) and connection.credentials.has_secret and not connection.authorization:
            advice = (
                "No secret was sent, since it needed none before. Run `cst index` or `cst publish` again."
            )
        said = ": ".join(filter(None, (f"status {status}", self.kind, reason.rstrip("."))))
        super().__init__(f"{connection.server.url} refused {what} ({said}). {advice}".strip())


class Connection:
    """Any number of threads may share one."""

    def __init__(self, server: Server, anonymous: bool = False) -> None:
        if str(urlsplit(server.url).hostname).endswith(".aoss.amazonaws.com"):
            raise InputError(_UNSIGNED)
        self.server, self.dialect = server, DIALECTS[server.engine]
        self.credentials = server.credentials.completed()
        self.authorization = {} if anonymous else server.authorization(self.credentials)
        self._send = self.dialect.connect(server.url, _tls(server, self.credentials))
        self._check_engine()

    def request(self, method: str, path: str, body: Json | bytes | None = None, **params: str) -> Any:
        """A body of bytes is lines of JSON."""
        return self.patiently(lambda: self.once(method, path, body, **params))

    def once(self, method: str, path: str, body: Json | bytes | None = None, **params: str) -> Any:
        """A request that is not safe to repeat by itself. Send it from within `patiently`."""
        headers = self.authorization | {"accept": "application/json"}
        if body is not None:
            headers["content-type"] = f"application/{'x-ndjson' if isinstance(body, bytes) else 'json'}"
        payload = orjson.dumps(body) if isinstance(body, dict) else body
        seconds = LOOKUP_SECONDS if method == "GET" else _WORK_SECONDS
        status, answer = self._send(Call(method, path, params, headers, payload, seconds))
        if status != 200:
            raise Refused(self, f"{method} {path}", status, answer)
        return answer

    def patiently(self, work: Callable[[], Result]) -> Result:
        """Start the work again while the server is busy or hangs up."""
        pauses, reconnections = iter(PAUSES), iter(PAUSES[:_RECONNECTIONS])
        while True:
            try:
                return work()
            except WrongEngine:
                raise self._wrong_engine() from None
            except Unreachable as error:
                _wait(next(reconnections, None) if error.passing else None, self._unreachable(error))
            except Refused as refusal:
                _wait(next(pauses, None) if refusal.passing else None, refusal)

    def each(
        self,
        path: str,
        items: Sequence[bytes],
        answers_in: Callable[[Json], list[Json]],
        describe: Callable[[Json], str],
        **params: str,
    ) -> list[Json]:
        """Send many items in one request. Each has its own status: those that met a busy shard go again."""
        answers: dict[int, Json] = {}
        waiting, pauses = list(range(len(items))), iter(PAUSES)
        while waiting:
            answer = self.request("POST", path, b"".join(items[number] for number in waiting), **params)
            answers.update(zip(waiting, answers_in(answer), strict=True))
            waiting = [number for number in waiting if "error" in answers[number]]
            failed = (answers[number] for number in waiting)
            if refusals := [Refused(self, describe(item), item["status"], item) for item in failed]:
                worst = min(refusals, key=lambda refusal: refusal.passing)
                _wait(next(pauses, None) if worst.passing else None, worst)
        return list(answers.values())

    def _check_engine(self) -> None:
        try:
            answer = self.request("GET", "/")
        except Refused as refusal:
            if refusal.status == 403:  # a key for one alias may not look at the cluster
                return
            raise self._wrong_engine() if refusal.status in (404, 405, 406) else refusal from None
        version = answer.get("version") if isinstance(answer, dict) else None
        if (
            not isinstance(version, dict)
            or version.get("distribution", "elasticsearch") != self.server.engine
        ):
            raise self._wrong_engine()
        if version.get("build_flavor") == "serverless":
            raise InputError(f"{self.server.url}: {SERVERLESS}")
        if tuple(map(int, version["number"].split(".")[:2])) < self.dialect.oldest:
            oldest = ".".join(map(str, self.dialect.oldest))
            raise CstError(
                f"{self.server.url} runs {self.dialect.name} {version['number']}, not {oldest} or later."
            )

    def _wrong_engine(self) -> InputError:
        return InputError(
            f"The server at {self.server.url} is not {self.dialect.name}. "
            "Check the URL, and write `es` for Elasticsearch and `opensearch` for OpenSearch."
        )

    def _unreachable(self, error: Unreachable) -> CstError:
        advice = "Check that it runs, and whether it speaks http or https."
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            advice = "Its certificate is not trusted: give the authority's with --ca-file or CST_CA_FILE."
        return CstError(f"No answer from {self.server.url} ({error}). {advice}")


def _wait(seconds: float | None, failure: CstError) -> None:
    """Pause before the next try, or give up if there is none."""
    if seconds is None:
        raise failure from None
    time.sleep(seconds)


def _tls(server: Server, credentials: Credentials) -> ssl.SSLContext | None:
    if not server.url.startswith("https:"):
        return None
    try:
        context = ssl.create_default_context(cafile=credentials.ca_file or None)
    except OSError as error:
        raise InputError(f"{credentials.ca_file} cannot be read as a PEM certificate: {error}") from None
    # From Python 3.13 on, this flag would refuse the authority that `elasticsearch-certutil` makes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _cause(answer: Any) -> tuple[str, str]:
    """An error's type and its reasons. What a proxy sends instead is left out: it may quote the headers."""
    error = answer.get("error") if isinstance(answer, dict) else None
    if not isinstance(error, dict):
        return "", ""
    causes = error, *error.get("root_cause", [])[:1], error.get("caused_by", {})
    reasons = dict.fromkeys(cause["reason"][:300] for cause in causes if cause.get("reason"))
    return error.get("type", ""), "; ".join(reasons)


def _wants_signature(answer: Any) -> bool:
    """Amazon's gateway answers in a form of its own."""
    said = str(answer.get("Message") or answer.get("message")) if isinstance(answer, dict) else ""
    return "not authorized to perform: es:" in said or "'Signature'" in said
