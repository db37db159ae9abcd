"""Step rules that edit a row's cells or a sentence's words, with no gradient."""
