"""Optional modules that teach other libraries about spx's classes, each by being imported."""
