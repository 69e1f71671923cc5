"""Wind hazard: tracks, through a wind model, to return periods."""
