"""Linear and logistic regression that shrinks or selects its columns."""
