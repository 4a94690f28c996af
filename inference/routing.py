"""Which models take a text from one language to another."""

from collections.abc import Sequence
from typing import NamedTuple

from phraseattn.model.config import Direction, ModelConfig
from phraseattn.model.errors import ConfigError, InputError

PIVOT = "en"


class Leg(NamedTuple):
    model: str
    source: str
    target: str


Route = tuple[Leg, ...]


class Router:
    """A direct model comes before a way through English, and an earlier model before a later one."""

    def __init__(self, configs: Sequence[ModelConfig]) -> None:
        if not configs:
            raise ConfigError("A translator needs at least one model.")
        legs = [Leg(config.name, *pair) for config in configs for pair in config.pairs]
        self._routes: dict[str | None, dict[Direction, Route]] = {None: _routes(legs)}
        for name in (config.name for config in configs):
            if name in self._routes:
                raise ConfigError(f"Two models are named {name!r}; change the name in one's config.json.")
            own_first = sorted(legs, key=lambda leg: leg.model != name)
            self._routes[name] = _routes(own_first, name)

    def routes(self, model: str | None = None) -> dict[Direction, Route]:
        """All that can be translated, or all that can be with the help of the model of this name."""
        if model not in self._routes:
            names = ", ".join(name for name in self._routes if name)
            raise InputError(f"No model named {str(model)[:60]!r} is loaded; choose one of {names}.")
        return self._routes[model]

    def route(self, source: str, target: str, model: str | None = None) -> Route:
        routes = self.routes(model)
        if (source, target) not in routes:
            raise self._refusal(f"{source} into {target}", model)
        return routes[Direction(source, target)]

    def routes_into(self, target: str, model: str | None = None) -> dict[str, Route]:
        """By source language."""
        routes = {pair.source: route for pair, route in self.routes(model).items() if pair.target == target}
        if not routes:
            raise self._refusal(f"into {target}", model)
        return routes

    def _refusal(self, wanted: str, model: str | None) -> InputError:
        subject = f"The model {model} does not translate" if model else "No loaded model translates"
        return InputError(f"{subject} {wanted}; choose one of {', '.join(map(str, self.routes(model)))}.")


def _routes(legs: Sequence[Leg], using: str | None = None) -> dict[Direction, Route]:
    candidates: list[Route] = [(leg,) for leg in legs]
    candidates += [
        (first, second)
        for first in legs
        for second in legs
        if first.target == PIVOT == second.source and first.source != second.target
    ]
    routes: dict[Direction, Route] = {}
    for route in candidates:
        if using is None or any(leg.model == using for leg in route):
            routes.setdefault(Direction(route[0].source, route[-1].target), route)
    return routes
