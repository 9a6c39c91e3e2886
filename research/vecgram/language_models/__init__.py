"""n-gram models, the network of Bengio et al. (2003) and the log-bilinear model."""
