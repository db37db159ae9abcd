"""Both go through the server's contents manager, so they reach only what its file browser does."""

import asyncio
import base64
import json
import posixpath
from typing import Any, ClassVar

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from dxnb.core.errors import Error
from dxnb.notebook import codec, course

_COURSE = "dxnb-course"
_LARGEST_FILE = 2**28  # The server holds it several times over while it reads it.
_PLACES = ("layer", "index", "criterion", "input", "page", "finding", "point")


class FileHandler(APIHandler):
    """Gives the viewer a `.dxnb` file as a view."""

    auth_resource = "contents"
    # The latest file, since each click in its view asks again. By its path, time and size.
    _opened: ClassVar[dict[tuple[Any, ...], Any]] = {}

    @web.authenticated
    @authorized
    async def get(self) -> None:
        from dxnb.notebook.server import views  # It imports NumPy, which a server's start should not wait for.

        path, manager = self.get_argument("path", strip=False), self.contents_manager
        try:
            places = {name: int(self.get_argument(name)) for name in _PLACES if name in self.request.arguments}
        except ValueError:
            raise web.HTTPError(400, "A place in a view must be a whole number.") from None
        about = await ensure_async(manager.get(path, content=False, type="file"))
        key = path, about["last_modified"], about.get("size")
        revision = f"{key[1]} {key[2]}"
        places = places if revision == self.get_argument("revision", "") else {}  # They were another file's.
        try:
            if (about.get("size") or 0) > _LARGEST_FILE:
                raise Error(f"{path!r} is over the viewer's {_LARGEST_FILE // 2**20} MiB. Open it with dxnb.load.")
            if (result := self._opened.get(key)) is None:
                saved = await ensure_async(manager.get(path, type="file", format="base64"))
                result = await asyncio.to_thread(views.opened, path, base64.b64decode(saved["content"]))
                FileHandler._opened = {key: result}
            view = await asyncio.to_thread(views.view_of, result, places)
        except Error as error:
            view = {"kind": "error", "text": str(error)}
        await self.finish(codec.framed({**view, "revision": revision}), set_content_type="application/octet-stream")


class CourseHandler(APIHandler):
    """Writes the course's notebooks into a folder."""

    auth_resource = "contents"

    @web.authenticated
    @authorized
    async def post(self) -> None:
        """Copy the files that the folder lacks. One that is there may hold the user's work, and stays."""
        folder, manager = str((self.get_json_body() or {}).get("folder", "")).strip("/"), self.contents_manager
        folder = folder if posixpath.basename(folder) == _COURSE else posixpath.join(folder, _COURSE)
        if await ensure_async(manager.file_exists(folder)):
            raise web.HTTPError(409, f"A file is named {folder}, where the course would go. Rename it.")
        if not await ensure_async(manager.dir_exists(folder)):
            await ensure_async(manager.save({"type": "directory"}, folder))
        paths = {posixpath.join(folder, source.name): source for source in course.for_students()}
        missing = [path for path in paths if not await ensure_async(manager.exists(path))]
        for path in missing:
            lesson = {"type": "notebook", "content": json.loads(paths[path].read_bytes())}
            await ensure_async(manager.save(lesson, path))
        await self.finish({"folder": folder, "first": next(iter(paths)), "kept": len(paths) - len(missing)})
