"""Out-of-fold scores: splits, encoding, strategies, models, the engine and its cache."""
