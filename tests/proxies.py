"""Servers on loopback that stand between a client and a node or a hub."""

import json
import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def _serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def answering(reply):
    """`reply` goes from a POST's path and body to a status and a text."""

    class Handler(_Quiet):
        def do_POST(self):
            status, text = reply(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

    return _serving(Handler)


def altering(url, alter):
    """`alter` gets a call's method and parameters, and a way to the real node. It returns a reply or an HTTP status."""
    client = httpx.Client(trust_env=False, verify=False)

    def node(method, params):
        return client.post(url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()

    def reply(path, body):
        call = json.loads(body)
        answer = alter(call["method"], call["params"], node) or node(call["method"], call["params"])
        return (answer, "") if isinstance(answer, int) else (200, json.dumps(answer))

    return answering(reply)


def tunnelling(port):
    """A proxy such as a hospital has, which here leads to that one port of this machine and nowhere else."""

    class Handler(_Quiet):
        def do_CONNECT(self):
            if self.path != f"127.0.0.1:{port}":
                return self.send_error(403)
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                self.send_response(200)
                self.end_headers()
                other = {self.connection: far, far: self.connection}
                for end in other:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while data := (source := select.select(other, [], [])[0][0]).recv(2**16):
                    other[source].sendall(data)

    return _serving(Handler)
