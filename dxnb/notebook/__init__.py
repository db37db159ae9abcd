"""Magics, widgets, and the kernel's side of the JupyterLab extension."""
