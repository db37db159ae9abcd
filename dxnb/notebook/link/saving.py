"""The comm that JupyterLab opens before it saves a notebook. labextension/src/plugin/stills.ts is the other end.

Each save has a comm of its own, since ipykernel 7 would queue a message on the sidebar's behind the running cell.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dxnb.notebook.session import Session

TARGET = "dxnb-stills"


def register(session: "Session") -> None:
    def update_stills(_: object, message: dict[str, Any]) -> None:
        session.update_stills(message["content"]["data"].get("revisions"))

    session.shell.kernel.comm_manager.register_target(TARGET, update_stills)


def unregister(session: "Session") -> None:
    session.shell.kernel.comm_manager.unregister_target(TARGET, None)
