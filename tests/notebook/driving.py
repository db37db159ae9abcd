"""Open a widget and use it, as its browser would."""

from dxnb.notebook.inspector.magic import inspection_of
from dxnb.notebook.stepper.magic import GRAMMARS
from dxnb.notebook.widgets.inspector import Inspector
from dxnb.notebook.widgets.stepper import Stepper


def open_stepper(shell, line, magic="explore", **names):
    shell.push(names)
    search = shell.run_line_magic(f"dnn_{magic}", line)
    view = Stepper(search, GRAMMARS[magic].read(line, shell.user_ns), lambda: None)
    assert view.error == ""
    return search, view, clicker(view)


def clicker(view):
    def click(command, **details):
        view.obey({"command": command, "ticket": command, **details})
        assert view.answered == command
        return view.scene

    return click


def copied(shell, view):
    namespace = dict(shell.user_ns)
    exec(view.scene["code"], namespace)
    return namespace["suite"]


def open_inspector(line, **names):
    view = Inspector(inspection_of(line, names), lambda: None)

    def change(name, value):
        view.obey({"command": "change", "ticket": name, "name": name, "value": value})
        return view.scene

    assert view.error == ""
    return view, change
