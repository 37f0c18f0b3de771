"""From sufficient statistics to calibrated log-likelihood ratios."""
