"""`dxnb.scan`: run the checks that a model and its data allow, and list what is wrong."""
