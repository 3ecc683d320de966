"""What a learner is, and how one is tuned and cross-validated."""
