"""The rows in use: their outcome, entity, time, weights and folds, and their predictions."""
