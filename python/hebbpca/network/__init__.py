"""Multilayer perceptrons and autoencoders, trained in C++."""

from hebbpca.network._autoencoder import Autoencoder
from hebbpca.network._bias_variance import bias_variance
from hebbpca.network._classifier import MLPClassifier
from hebbpca.network._regressor import MLPRegressor

__all__ = ["Autoencoder", "MLPClassifier", "MLPRegressor", "bias_variance"]
