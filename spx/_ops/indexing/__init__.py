"""Reading and writing parts of an array."""
