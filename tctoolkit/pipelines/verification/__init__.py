"""Forecast verification: true tracks, the error of each forecast, and summary tables."""
