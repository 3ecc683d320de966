"""From per-unit linear terms to standard errors."""
