"""How good the forecasts were, and how far to trust the next."""
