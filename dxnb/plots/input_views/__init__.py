"""Each kind of input, shown in its own way. labextension/src/shared/inputs.ts is the other end."""
