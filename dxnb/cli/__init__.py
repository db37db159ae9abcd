"""The `dxnb` command."""
