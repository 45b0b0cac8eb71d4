"""Starting the server, and who may reach it."""
