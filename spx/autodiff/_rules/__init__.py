"""The derivative of each operation. Importing one of these modules registers its rules."""
