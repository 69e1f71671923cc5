"""The forecast pipeline: it builds cases, calls predictors, follows remnants and draws ensembles."""
