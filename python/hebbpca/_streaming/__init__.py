"""PCA of data that are seen once."""
