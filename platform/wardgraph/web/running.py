"""An app on a loopback port, for as long as a block lasts."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from wardgraph.server.settings import LOOPBACK
from wardgraph_cypher.errors import OperationalError

log = logging.getLogger(__name__)


@contextmanager
def in_background(app: FastAPI, port: int) -> Iterator[str]:
    """Yields the address. Port 0 takes any free one. There is no access log, since paths name patients."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError, OverflowError:
        raise OperationalError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
    # Accepted connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    options = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=3)
    server = uvicorn.Server(options)
    thread = threading.Thread(target=server.run, args=([listener],))
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    with listener:
        thread.start()
        log.info("Listening on %s", address)
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
