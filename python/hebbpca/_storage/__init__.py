"""The stored format, for `save` and pickle alike."""
