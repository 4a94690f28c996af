from phraseattn.inference.decoding.jobs import EngineSettings
from phraseattn.inference.decoding.paths import Path
from phraseattn.model.network import Network


def choose_path(network: Network, settings: EngineSettings) -> tuple[Path, dict[str, str]]:
    """The path to serve with, and why each faster one was refused."""
    return Path(network), {}
