"""From scores and costs to a threshold, its saving, and how sure that is."""
