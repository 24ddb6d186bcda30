"""The classes, and the public functions that make their instances."""
