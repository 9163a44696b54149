"""PCA that outliers cannot turn: ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005)."""
