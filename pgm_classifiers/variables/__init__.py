"""A column's states or bins, and the integer codes that stand for them."""
