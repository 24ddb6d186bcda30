cimport numpy as cnp

from .types cimport Cast

cdef Cast find_cast(cnp.dtype source, cnp.dtype target) noexcept
