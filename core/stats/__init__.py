"""The weighted curve, its areas, and intervals, on plain arrays."""
