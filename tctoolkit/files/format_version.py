"""The version that stored tracks, catalogues and maps declare."""

FORMAT_KEY = "tctoolkit_format"
FORMAT_VERSION = 1
