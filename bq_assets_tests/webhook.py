"""A webhook on loopback, for tests that need a real destination."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook:
    """`messages` holds the bodies that it accepted, and `requests` counts the refused ones too.

    Set `status` to refuse messages, and clear the event `answering` to hang until it is set again.
    `script` lists the status and headers of the next answers, and `last` is the latest request.
    """

    def __init__(self, status=200):
        self.status = status
        self.messages = []
        self.requests = 0
        self.script = []
        self.last = None
        self.port = 0
        # The path of each GET.
        self.visits = []
        self.answering = threading.Event()
        self.answering.set()

    def __enter__(self):
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                webhook.requests += 1
                webhook.last = self
                webhook.answering.wait()
                status, headers = webhook.script.pop(0) if webhook.script else (webhook.status, {})
                if status < 300:
                    webhook.messages.append(body)
                self.send_response(status)
                for name, value in {"Content-Length": "2", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                # Slack's plugin takes any other answer for a failure.
                with suppress(ConnectionError):
                    self.wfile.write(b"ok")

            def do_GET(self):
                webhook.visits.append(self.path)
                webhook.answering.wait()
                self.send_response(webhook.status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        self.url = f"json://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
