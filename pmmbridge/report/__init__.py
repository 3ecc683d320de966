"""Plots and the HTML report. This layer sees only the aggregates of `data`, never a row."""
