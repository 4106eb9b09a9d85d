"""Tables, figures and one HTML page from stored runs."""
