"""From scores to donors."""
