"""Sources of imagery and reanalysis."""
