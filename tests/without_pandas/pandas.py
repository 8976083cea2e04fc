"""With this folder first on the path, pandas is not installed. Only the tests' own `datasets` needs it."""

raise ModuleNotFoundError("No module named 'pandas'", name="pandas")
