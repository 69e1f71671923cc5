"""Fitting the catalogue model, and simulating storms with it."""
