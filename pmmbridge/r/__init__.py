"""Run the R implementation from Python, and compare the two."""
