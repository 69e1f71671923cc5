"""Track predictors."""
