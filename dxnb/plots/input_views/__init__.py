"""Each kind of input, shown in its own way. labextension/src/shared/exhibits.ts is the other end."""
