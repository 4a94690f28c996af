"""The web page at `/` and the API explorer at `/docs`, served from this package and one other."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

FOLDER = Path(__file__).parent

# The browser itself then refuses anything from another host, and any script that is not one of our files.
PAGE_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
)
DOCS_POLICY = PAGE_POLICY.replace("data:", "data: blob:") + "; style-src 'self' 'unsafe-inline'"


class _Assets(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        # Revalidated on each use, or a browser would mix old and new modules after an upgrade.
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _add_page(app: FastAPI, path: str, html: str, policy: str) -> None:
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}

    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers=headers)

    app.add_api_route(path, page, methods=["GET", "HEAD"], include_in_schema=False)


def add_web_page(app: FastAPI) -> None:
    """Adds `/`, `/docs` and their files under `/static/`. Create `app` with `docs_url=None`."""
    _add_page(app, "/", (FOLDER / "index.html").read_text("utf-8"), PAGE_POLICY)
    _add_page(app, "/docs", (FOLDER / "docs.html").read_text("utf-8"), DOCS_POLICY)
    app.mount("/static/swagger", _Assets(packages=[("fastapi_offline", "static")]))
    app.mount("/static", _Assets(directory=FOLDER / "static"))
