"""A campaign, the loop that makes calls, and the stored calls."""
