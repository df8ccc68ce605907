"""One home's study: fits, cells and the tables they fill."""
