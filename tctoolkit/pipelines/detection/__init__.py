"""Detects cyclones with no first guess, links them into tracks, and verifies them."""
