"""What every route rests on: connections, bodies, keys, errors and their description."""
