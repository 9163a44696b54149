"""Empirical orthogonal functions (EOFs) of gridded fields: xarray in, xarray out."""

from hebbpca.fields._eofs import eofs

__all__ = ["eofs"]
