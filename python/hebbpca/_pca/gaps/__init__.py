"""PCA of data with gaps. docs/gaps.md has the model, and cpp/operators/gaps the work on rows."""
