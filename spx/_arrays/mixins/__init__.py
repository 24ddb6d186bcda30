"""Groups of methods that several classes share."""
