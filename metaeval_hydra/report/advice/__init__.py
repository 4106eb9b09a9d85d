"""`recommend`, and the tables, figures and page of its advice."""
