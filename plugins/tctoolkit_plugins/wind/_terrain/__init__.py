"""The boundary-layer model and the rasters that the bundled terrains share."""
