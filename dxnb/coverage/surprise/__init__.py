"""How unlike the training inputs an input looks from inside the model, and whether many have drifted."""
