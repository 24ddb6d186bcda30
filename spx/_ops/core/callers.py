"""What the code that called spx is in the middle of, where Python gives no other way to tell."""

import dis
import os
import sys
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType

import numpy as np
import scipy.sparse

SPX = f"{Path(__file__).parents[2]}{os.sep}"
_GO_BETWEENS = SPX, f"{Path(np.__file__).parent}{os.sep}", f"{Path(scipy.sparse.__file__).parent}{os.sep}"
_ENDS_A_STATEMENT = "STORE_", "POP_TOP", "POP_JUMP", "RETURN_"


def first_frame_outside(folders: tuple[str, ...]) -> tuple[FrameType, int]:
    """The innermost frame whose code lies in none of the folders, and its `stacklevel` as seen by the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(folders):
        frame, level = frame.f_back, level + 1
    return frame, level


@lru_cache(maxsize=256)
def _names_before(code: CodeType, offset: int) -> frozenset[str]:
    names: set[str] = set()
    for instruction in dis.get_instructions(code):
        if instruction.offset >= offset:
            break
        if instruction.opname.startswith(_ENDS_A_STATEMENT):
            names.clear()
        elif instruction.opcode in dis.hasname:
            names.add(instruction.argval)
    return frozenset(names)


def names_in_statement() -> frozenset[str]:
    """The attributes and global names that the user's running statement has read so far."""
    frame, _ = first_frame_outside(_GO_BETWEENS)
    return _names_before(frame.f_code, frame.f_lasti)


def is_augmented_assignment() -> bool:
    """Whether the user wrote ``x += y`` or its kin. NumPy hands that over exactly as ``np.add(x, y, out=x)``."""
    frame, _ = first_frame_outside((SPX,))
    code, offset = frame.f_code.co_code, frame.f_lasti
    operation, arguments = dis.opname[code[offset]], code[offset + 1]
    passes_out = operation == "CALL_FUNCTION_EX" or ("CALL" in operation and arguments >= 3)
    return not passes_out
