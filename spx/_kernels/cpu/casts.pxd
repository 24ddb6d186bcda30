cimport numpy as cnp

from .common cimport Cast

cdef Cast find_cast(cnp.dtype source, cnp.dtype target) noexcept
