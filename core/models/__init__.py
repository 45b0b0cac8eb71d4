"""Out-of-fold scores: encoders, estimators, strategies, cross-validation and its cache."""
