"""Principal component analysis by neural learning rules."""
