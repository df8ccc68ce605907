"""All that is the user's: the batches as they came, the record of what was known, and the publications."""
