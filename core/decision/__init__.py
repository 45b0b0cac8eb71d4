"""From scores and costs to a rule, its saving, and how sure that is."""
