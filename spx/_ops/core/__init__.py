"""What every operation stands on: operands, dtypes, order and conversions."""
