"""The classes."""
