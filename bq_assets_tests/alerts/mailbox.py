"""A mail server on loopback, with the same controls as the webhook."""

import email
import email.policy
import socketserver
import threading


class Mailbox:
    def __init__(self):
        self.status = 200
        self.messages = []
        self.answering = threading.Event()
        self.answering.set()
        self.port = 0
        self.unknown = set()
        self.connections = 0

    def __enter__(self):
        mailbox = self

        class Handler(socketserver.StreamRequestHandler):
            def reply(self, code):
                self.wfile.write(b"%d loopback\r\n" % code)

            def handle(self):
                mailbox.connections += 1
                self.to = []
                self.reply(421 if mailbox.status == 421 else 220)
                for line in self.rfile:
                    verb = line[:4].upper()
                    if verb == b"DATA":
                        self.reply(354)
                        self.take(b"".join(iter(self.rfile.readline, b".\r\n")))
                    elif verb == b"RCPT":
                        address = line.decode().partition("<")[2].partition(">")[0]
                        self.to += {address} - mailbox.unknown
                        self.reply(550 if address in mailbox.unknown else 250)
                    else:
                        self.reply(221 if verb == b"QUIT" else 250)

            def take(self, data):
                if mailbox.status == 200:
                    mail = email.message_from_bytes(data, policy=email.policy.default)
                    content = {"title": mail["Subject"], "message": mail.get_content()}
                    mailbox.messages.append(content | {"to": self.to, "type": mail.get_content_type()})
                self.to = []
                mailbox.answering.wait()
                self.reply(250 if mailbox.status == 200 else mailbox.status)

        class Server(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True

        self._server = Server(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_address[1]
        self.url = f"mailto://127.0.0.1:{self.port}?from=a@example.org&to=b@example.org"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
