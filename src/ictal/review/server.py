"""Serving the review page to one browser on this computer, and to nothing else."""

import logging
import mimetypes
import secrets
import socket
from contextlib import closing
from pathlib import Path

import waitress
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from ictal.errors import IctalError, OptionError, explain
from ictal.review.api import Api
from ictal.review.desk import Desk, OutdatedError

_LOOPBACK = "127.0.0.1"
_MAX_REQUEST_BYTES = 16_384
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(api: Api, *, token: str) -> Flask:
    """Return the application. Every address starts with `token`."""
    # The Windows registry may call scripts plain text, which browsers then refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__, static_url_path=f"/{token}/static")
    # Any port will do, so that an SSH tunnel works. The name is what a rebound DNS entry can't fake.
    app.config["TRUSTED_HOSTS"] = [_LOOPBACK, "localhost"]
    app.register_blueprint(api.routes(), url_prefix=f"/{token}/api")

    @app.before_request
    def admit() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "Requests from other sites are refused.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the address that `ictal review` printed. It is new each time.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(IctalError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str | None], int]:
        if isinstance(error, HTTPException):
            return {"error": error.description}, error.code or 400
        if isinstance(error, OutdatedError):
            return {"error": str(error)}, 409
        return {"error": explain(error)}, 400 if isinstance(error, IctalError) else 500

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    return app


class ReviewServer:
    """Listens at `url` from the moment it is made. Port 0 is any free port."""

    def __init__(self, folder: Path, *, reviewer: str, port: int = 0, model: Path | None = None) -> None:
        desk, token = Desk(folder, reviewer), secrets.token_urlsafe(24)
        self.reviewer, self._api = desk.reviewer, Api(desk, model)
        self._app = create_app(self._api, token=token)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise OptionError(f"Port {port} is taken or not allowed. Give another, or none.") from error
        self.url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/{token}/"

    def serve(self) -> None:
        """Answer requests until Ctrl-C."""
        # Waitress would report each start, and each moment at which all its threads are busy.
        logging.getLogger("waitress").setLevel(logging.ERROR)
        with self._socket, closing(self._api):
            waitress.serve(self._app, sockets=[self._socket], max_request_body_size=_MAX_REQUEST_BYTES)
