"""Enough of S3 on loopback to show the faults that SeaweedFS cannot be made to have."""

import hashlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

from bq_assets_tests.integration.servers import HOST

ARCHIVED, DENIED, ABSENT = (403, "InvalidObjectState"), (403, "AccessDenied"), (404, "NoSuchKey")


class Bucket(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        key = unquote(url.path).removeprefix("/evals").removeprefix("/")
        fault = server.faults.get(key) or (key not in server.objects and ABSENT)
        server.requests += 1
        if not key:
            self.listing(parse_qs(url.query)["prefix"][0])
        # As in S3, HEAD succeeds on an archived object.
        elif fault and (fault, self.command) != (ARCHIVED, "HEAD"):
            self.answer(fault[0], f"<Error><Code>{fault[1]}</Code><Message>No.</Message></Error>".encode())
        else:
            self.answer(200, server.objects[key], server.served_etag(key, self.etag(key)))

    do_HEAD = do_GET

    def etag(self, key):
        return hashlib.md5(self.server.objects[key]).hexdigest()

    def listing(self, prefix):
        entries = "".join(
            f'<Contents><Key>{key}</Key><Size>{len(body)}</Size><ETag>"{self.etag(key)}"</ETag></Contents>'
            for key, body in sorted(self.server.objects.items())
            if key.startswith(prefix)
        )
        self.answer(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())

    def answer(self, status, body, etag=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if etag:
            self.send_header("ETag", etag)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    """A bucket named `evals`. Set its `objects` and `faults` by key, and `served_etag` to alter what HEAD says."""
    with ThreadingHTTPServer((HOST, 0), Bucket) as server:
        server.objects, server.faults, server.served_etag = {}, {}, lambda key, etag: f'"{etag}"'
        server.requests = 0
        server.url = f"http://{HOST}:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
