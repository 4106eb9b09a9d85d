"""Plan a grid of runs, skip those that are done, and run the rest on workers."""
