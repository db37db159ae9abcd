"""The kernel's side of the JupyterLab sidebar. docs/extension.md describes the messages."""
