from ...api import Array
from ...groups.factorisations import Layout

def substitute(layout: Layout, values: Array, B: Array, sign: float, in_blocks: bool) -> Array: ...
