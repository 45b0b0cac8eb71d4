"""How good the scores are: metrics, calibration and paired comparison."""
