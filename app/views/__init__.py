"""One file per page: widgets in, core call, chart out."""
