"""The four stages of a synthetic catalogue."""
