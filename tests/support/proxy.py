"""A loopback proxy that a test puts in front of its own Host."""

import contextlib
import select
import socket
import threading
from urllib.parse import urlsplit


class Proxy:
    """With `tls`, it ends HTTPS as a reverse proxy would."""

    def __init__(self, url, tls=None):
        self._target = urlsplit(url)
        self._tls = tls
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}/?{self._target.query}"
        threading.Thread(target=self._accept, daemon=True).start()

    def drop_connections(self):
        while self._sockets:
            _close(self._sockets.pop())

    def close(self):
        _close(self._listener)
        self.drop_connections()

    def _accept(self):
        while self._listener.fileno() >= 0:
            with contextlib.suppress(OSError):
                near, _ = self._listener.accept()
                near = self._tls.wrap_socket(near, server_side=True) if self._tls else near
                far = socket.create_connection(("127.0.0.1", self._target.port))
                self._sockets += [near, far]
                threading.Thread(target=_relay, args=(near, far), daemon=True).start()


def _relay(near, far):
    with contextlib.suppress(OSError, ValueError):
        while True:
            for source in select.select([near, far], [], [])[0]:
                if not (data := source.recv(1 << 20)):
                    raise ConnectionResetError
                (far if source is near else near).sendall(data)
    _close(near), _close(far)


def _close(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
