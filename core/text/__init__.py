"""Results as sentences. Pages, the report and the command line all say things this way."""
