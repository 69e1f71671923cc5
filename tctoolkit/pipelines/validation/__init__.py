"""Scoring a catalogue against observed seasons."""
