"""Operations on BSR and DIA arrays as they lie. Any other operation converts them to CSR first."""
