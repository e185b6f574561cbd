"""The credential, and the headers, that every server of ours has."""

import os
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse

from wardgraph.server.private import PrivateServer, write_private
from wardgraph_cypher.errors import InputError, WardgraphError

_SHORTEST_TOKEN = 16
_LONGEST_ADDRESS = 8_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def token_file() -> Path:
    return PrivateServer().home / "token"


def read_token() -> str:
    """`WARDGRAPH_TOKEN`, or else one made at first use and kept in the home folder."""
    if not (token := os.environ.get("WARDGRAPH_TOKEN")):
        if not token_file().exists():
            token_file().parent.mkdir(parents=True, exist_ok=True)
            write_private(token_file(), secrets.token_hex(24))
        token = token_file().read_text().strip()
    if len(token) < _SHORTEST_TOKEN:
        raise InputError(f"The token needs at least {_SHORTEST_TOKEN} characters. See WARDGRAPH_TOKEN.")
    return token


def guarded_app(public: tuple[str, ...] = ()) -> FastAPI:
    """Every path but `public` needs the token, in a header. A cookie would go to every other port on this machine."""
    # FastAPI's own pages load their scripts from outside.
    app, expected = (
        FastAPI(title="Wardgraph", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None),
        f"Bearer {read_token()}".encode(),
    )

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.headers.get("Authorization", "").encode()
        if len(request.scope["raw_path"] + request.scope["query_string"]) > _LONGEST_ADDRESS:
            response: Response = JSONResponse({"error": f"The address is over {_LONGEST_ADDRESS:,} characters."}, 414)
        elif request.headers.get("Content-Length", "0") != "0" or "Transfer-Encoding" in request.headers:
            response = JSONResponse({"error": "No request here takes a body."}, 413, {"Connection": "close"})
        elif request.scope["path"] in public or secrets.compare_digest(given, expected):
            response = await proceed(request)
        else:
            response = JSONResponse({"error": "This needs the token."}, 401, {"WWW-Authenticate": "Bearer"})
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(WardgraphError)
    def refuse(request: Request, error: WardgraphError) -> Response:
        return JSONResponse({"error": str(error)}, 400 if isinstance(error, InputError) else 503)

    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return app
