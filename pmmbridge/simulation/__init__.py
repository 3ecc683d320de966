"""Monte Carlo studies of imputation methods."""
