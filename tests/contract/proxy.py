"""A server on loopback that passes requests on, and adds what the test server lacks: TLS, a login, faults."""

import json
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_PASSED_ON = "accept", "content-type"
_PASSED_BACK = "content-type", "x-elastic-product"


@dataclass
class Call:
    method: str
    target: str  # the path and its parameters
    headers: dict
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def lines(self):
        return [json.loads(line) for line in self.body.splitlines()]

    @property
    def json(self):
        return json.loads(self.body)

    def with_lines(self, lines):
        body = b"".join(json.dumps(line).encode() + b"\n" for line in lines)
        return Call(self.method, self.target, self.headers, body)


def failure(status, kind, reason):
    return {"error": {"type": kind, "reason": reason}, "status": status}


def refusal(status, kind, reason):
    return httpx.Response(status, json=failure(status, kind, reason))


def rewritten(answer, body):
    headers = {name: answer.headers[name] for name in _PASSED_BACK if name in answer.headers}
    return httpx.Response(answer.status_code, headers=headers, content=json.dumps(body).encode())


class Proxy:
    """Set `fault` to a function of a call that answers in the server's place; None hangs up."""

    def __init__(self, backend, certificate=None, authorization=None, **access):
        """`authorization` is what it demands. `access` is how httpx reaches the backend."""
        self.backend = httpx.Client(base_url=backend, trust_env=False, timeout=120, **access)
        self.authorization = authorization
        self.fault = None
        self.calls = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.backend.close()

    def stop(self):
        self.fault = lambda call: None  # for the connections that are still open
        self._server.shutdown()
        self._server.server_close()

    def answer(self, call):
        self.calls.append((call.method, call.path, call.headers.get("authorization")))
        if self.authorization and call.headers.get("authorization") != self.authorization:
            return refusal(401, "security_exception", "unable to authenticate")
        return (self.fault or self.forward)(call)

    def forward(self, call):
        headers = {name: call.headers[name] for name in _PASSED_ON if name in call.headers}
        return self.backend.request(call.method, call.target, headers=headers, content=call.body)


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A client that is killed breaks its connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        length = int(self.headers.get("content-length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.proxy.answer(Call(self.command, self.path, headers, self.rfile.read(length)))
        if answer is None:
            self.close_connection = True
            return
        self.send_response(answer.status_code)
        for name in answer.headers.keys() & _PASSED_BACK:
            self.send_header(name, answer.headers[name])
        self.send_header("content-length", str(len(answer.content)))
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
