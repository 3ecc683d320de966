"""R's random numbers and sums, bit for bit."""
