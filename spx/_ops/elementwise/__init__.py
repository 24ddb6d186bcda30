"""Operations on each element: arithmetic, comparisons, ufuncs and scaling."""
