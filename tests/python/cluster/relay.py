"""A TCP proxy between one server and etcd, which loses what a bad network would."""

import select
import socket
import threading
from contextlib import contextmanager, suppress

from harness import PATIENCE

from scripts.cluster import HOST


class Relay:
    def __init__(self, port):
        self._target, self._listener = (HOST, port), socket.create_server((HOST, 0))
        self.url = f"http://{HOST}:{self._listener.getsockname()[1]}"
        self._sockets, self._is_silent, self._healing = [], False, threading.Lock()
        self._marker = self._intercept = None
        _spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _close(self._listener, *self._sockets)

    @contextmanager
    def silenced(self):
        """Nothing passes, and no connection is closed, so the server can tell only by waiting."""
        self._is_silent = True
        try:
            yield
        finally:
            self._heal()

    @contextmanager
    def losing_reply(self, marker):
        """The next request that holds the marker reaches etcd, and from then on nothing passes."""

        def intercept(_, etcd, request):
            self._is_silent = True
            etcd.sendall(request)

        self._marker, self._intercept = marker.encode(), intercept
        try:
            yield
        finally:
            self._heal()

    @contextmanager
    def delaying_request(self, marker):
        """The next request that holds the marker breaks the server's connection, yet reaches etcd after the block."""
        held = []

        def intercept(server, etcd, request):
            self._sockets.remove(etcd)
            held.append((etcd, request))
            _close(server)

        self._marker, self._intercept = marker.encode(), intercept
        yield
        [(etcd, request)] = held
        etcd.sendall(request)
        self._sockets.append(etcd)

    def _heal(self):
        # A stream with a hole in it cannot go on.
        with self._healing:
            _close(*self._sockets)
            self._is_silent = False

    def _accept(self):
        with suppress(OSError):
            while True:
                server, _ = self._listener.accept()
                etcd = socket.create_connection(self._target, PATIENCE)
                with self._healing:
                    self._sockets += [server, etcd]
                _spawn(self._carry, server, etcd)
                _spawn(self._carry, etcd, server)

    def _carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while chunk := source.recv(1 << 20):
                if self._marker and self._marker in chunk:
                    self._marker = None
                    self._intercept(source, sink, chunk + _rest(source))
                elif not self._is_silent:
                    sink.sendall(chunk)
        if sink in self._sockets:
            _close(sink)


def _rest(source):
    """What follows at once, such as the frame that ends a request."""
    return source.recv(1 << 20) if select.select([source], [], [], 0.2)[0] else b""


def _spawn(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def _close(*sockets):
    for each in sockets:
        # Only this wakes a thread that is reading from it.
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
