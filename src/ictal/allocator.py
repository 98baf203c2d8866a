"""Keeping freed memory at hand. Imports nothing heavy, since the command calls it at start-up."""

from functools import cache

# Just under the largest block from which glibc still learns.
_LARGE_BLOCK_BYTES = 30 << 20


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each chunk's scratch arrays to the system, only to fault them in again.

    It keeps up to twice the largest block that was freed so far (M_MMAP_THRESHOLD in mallopt(3)). This block
    is never touched, so it costs nothing, with any allocator.
    """
    bytes(_LARGE_BLOCK_BYTES)
