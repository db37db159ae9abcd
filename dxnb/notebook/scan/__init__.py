"""`%dnn_scan`: the problems of a model as cards, and the views that a card opens."""
