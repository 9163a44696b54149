"""PCA of data that can be read again, and what any fitted PCA does."""
