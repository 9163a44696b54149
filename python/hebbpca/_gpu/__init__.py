"""Rows on a device, and the arithmetic that runs there."""
