"""The dashboard, the report and the command line."""
