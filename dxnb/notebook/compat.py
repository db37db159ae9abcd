"""Calls into IPython and ipykernel that differ on the older versions that Colab and Kaggle hold."""

import io
import tokenize
from typing import Any

import comm

_NO_CODE = tokenize.ENDMARKER, tokenize.NL, tokenize.NEWLINE, tokenize.COMMENT


def registered_comm(shell: Any, **options: Any) -> Any:
    """A new comm, to which the kernel delivers messages. `options` are those of `comm.create_comm`."""
    manager = getattr(getattr(shell, "kernel", None), "comm_manager", comm.get_comm_manager())
    if manager is comm.get_comm_manager():
        created = comm.create_comm(**options)
    else:  # ipykernel 6.17 is older than the `comm` package, which there makes comms that send nothing.
        from ipykernel.comm import Comm

        created = Comm(**options)
    manager.register_comm(created)
    return created


def cell_id(shell: Any, info: Any) -> str | None:
    """The id of the cell that is about to run. Colab sends it where IPython does not look, and Notebook 6 has none."""
    from_colab = getattr(shell, "parent_header", {}).get("metadata", {}).get("colab", {}).get("cell_id")
    found: str | None = info.cell_id or from_colab
    return found


def ends_in_semicolon(source: str) -> bool:
    """Whether a cell asks that its last value is not shown. IPython 7 tells that only of the whole cell."""
    tokens = [token for token in tokenize.generate_tokens(io.StringIO(source).readline) if token.type not in _NO_CODE]
    return bool(tokens) and tokens[-1].string == ";"
