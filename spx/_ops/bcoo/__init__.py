"""Operations on BCOO arrays. Those with no quick way on the batched buffers go through COO."""
