"""The Bank of Korea's ECOS service. Only `connection` loads an HTTP library."""
