"""What is optimised: built-in benchmarks, and users' functions and simulators."""
