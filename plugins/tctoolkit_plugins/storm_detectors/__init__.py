"""Storm detectors that need no training. The network detector is in `predictors.gan`."""
