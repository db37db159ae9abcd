"""The page of `dxnb report`: a section for each result, with its verdict first and its details folded away."""
