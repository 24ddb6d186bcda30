"""Work on each element, sparse or dense."""
