"""`find_gaps`: kinds of training input that the tests lack."""
