"""The inputs, the task and the history of calls, on which all else rests."""
