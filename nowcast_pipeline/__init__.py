"""Nowcasts of South Korean GDP that say why they moved and how far to trust them."""
