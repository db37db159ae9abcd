"""Files: the versioned format of results, users' inputs, and exports."""
