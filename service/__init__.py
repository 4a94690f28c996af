"""The HTTP service. Its public surface is its routes and settings, not these modules."""
