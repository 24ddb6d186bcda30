"""Changing an array's shape, and joining arrays."""
