"""The Jupyter server extension: it reads `.dxnb` files for the viewer, and copies the course. It needs no kernel."""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(app: Any) -> None:
    from jupyter_server.utils import url_path_join

    from dxnb.notebook.server.handlers import CourseHandler, FileHandler

    handlers = {"dxnb/file": FileHandler, "dxnb/course": CourseHandler}
    app.web_app.add_handlers(".*$", [(url_path_join(app.base_url, url), cls) for url, cls in handlers.items()])
