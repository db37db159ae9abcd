"""How a result hands itself over to be drawn."""


class Displayable:
    def _ipython_display_(self) -> None:
        from dxnb.notebook.display import show

        show(self)
