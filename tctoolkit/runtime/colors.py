"""The colors that plots and reports share."""

OBSERVED_COLOR, MODELLED_COLOR, BASELINE_COLOR = "#30343b", "#d1495b", "#2a7f9e"
