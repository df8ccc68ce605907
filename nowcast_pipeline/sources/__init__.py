"""Where data come from. Each source gives the same tidy table."""
