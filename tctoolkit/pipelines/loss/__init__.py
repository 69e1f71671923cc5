"""Losses of a portfolio: exposure, vulnerability, financial terms and loss statistics."""
