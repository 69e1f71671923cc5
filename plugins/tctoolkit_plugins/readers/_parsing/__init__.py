"""Parsing code that the reader plugins share."""
