"""A backend is one way of running a network and the search: `reference`, `cpu` or `cuda`."""
