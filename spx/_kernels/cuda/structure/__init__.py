"""Converting, sorting, selecting and joining entries."""
