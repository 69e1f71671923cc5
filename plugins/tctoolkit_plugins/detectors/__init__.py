"""Detectors of storm centers."""
