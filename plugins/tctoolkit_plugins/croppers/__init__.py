"""Croppers, which select training clips."""
