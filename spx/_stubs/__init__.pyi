"""The public classes and functions as type checkers see them. Nothing here exists at run time.

Each class derives from scipy's, as the scipy-stubs package describes it, and from one in `methods`, which declares
again every method whose result is sparse or whose keywords spx has added to. A dtype that would take NumPy's rules of
promotion to work out is `Any`. `tools/write_stubs.py` writes `classes`, `functions` and `methods`.
"""
