"""A user's function or command as a problem, with a durable record of its calls."""
