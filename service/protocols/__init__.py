"""Other services' protocols, as adapters over the one translator."""
