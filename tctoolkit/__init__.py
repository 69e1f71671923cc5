"""Tropical cyclone tracking, outlooks, synthetic catalogues, wind hazard and losses."""

import lazy_loader

# Names load on first use, so that `tct --help` and plugin registration import no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
