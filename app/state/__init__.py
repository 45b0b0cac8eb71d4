"""One visitor's choices, what visitors share, and the queue of background work."""
