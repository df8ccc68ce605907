"""From the archive to the panel that was known on a date."""
