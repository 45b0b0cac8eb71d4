"""From a file to a typed table and its schema, and back to a file."""
