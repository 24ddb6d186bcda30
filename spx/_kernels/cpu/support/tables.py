"""Which specialisation of a fused kernel serves which dtypes.

A kernel module keeps a table of function pointers for each kernel, and a fused function that
stores one specialisation of each. `fill` calls it for every slot, so that dispatch is one look-up.
"""

from typing import Any

import numpy as np

_DTYPES = [np.dtype(code) for code in "?bBhHiIlLqQfdgFDG"]
_SLOTS_PER_WIDTH = 32
_INEXACT = {
    "f": "float",
    "d": "double",
    "g": "long double",
    "F": "float complex",
    "D": "double complex",
    "G": "long double complex",
}
_BY_SIZE = {1: "uint8_t", 2: "uint16_t", 4: "uint32_t", 8: "uint64_t", 16: "double complex", 32: "long double complex"}

# The member of each fused type that stands for a dtype.
ITEMS = {dtype.num: _BY_SIZE[dtype.itemsize] for dtype in _DTYPES}
NUMBERS = {dtype.num: ({"?": "bool_t"} | _INEXACT).get(dtype.char, ITEMS[dtype.num]) for dtype in _DTYPES}
VALUES = {dtype.num: f"{dtype.name}_t" if dtype.kind == "i" else NUMBERS[dtype.num] for dtype in _DTYPES}
RANKED = [np.dtype(code).num for code in "lqfdg"]
TOTALS = {np.dtype(code).num: _INEXACT.get(code, "int64_t") for code in "lqdgDG"}

# What sums of each dtype are accumulated in.
ACCUMULATORS = {
    np.dtype(code): np.dtype(np.int64) if code in "?bBhHiIlLqQ" else np.promote_types(code, np.float64)
    for code in "?bBhHiIlLqQefdgFDG"
}


def fill(register: Any, members: dict[int, str]) -> None:
    """Call `register[index type, value type]` once for each slot."""
    for wide, index in enumerate(("int32_t", "int64_t")):
        for type_num, member in members.items():
            register[index, member](_SLOTS_PER_WIDTH * wide + type_num, 0, 0)
