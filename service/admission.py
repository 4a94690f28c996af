"""The bound on accepted work. What does not fit is refused at once. Only the event loop calls this."""

from phraseattn.service.http.errors import Refusal

DEFAULT_TOKENS = {"cpu": 2**16, "cuda": 2**20}
SHORT_TOKENS = 256


def estimate_tokens(characters: int, texts: int = 1) -> int:
    """Refusing early means before tokenising. A piece is about four characters, and a text ends in a mark."""
    return characters // 4 + texts


class TokenQueue:
    def __init__(self, capacity: int | None, max_requests: int, device_type: str) -> None:
        self.capacity = capacity or DEFAULT_TOKENS[device_type]
        self.tokens = self.requests = 0
        self._max_requests = max_requests
        # The last eighth is kept for short requests, which long ones can then never shut out.
        self._long_tokens = self.capacity - self.capacity // 8
        self._long_requests = max_requests - max_requests // 8
        self._piece = min(DEFAULT_TOKENS[device_type] // 8, self._long_tokens)

    def admit(self, tokens: int) -> int:
        """Returns what to `release` later. A long document is decoded piece by piece, so it counts as one."""
        charge = min(tokens, self._piece)
        most_tokens, most_requests = (
            (self.capacity, self._max_requests)
            if tokens <= SHORT_TOKENS
            else (self._long_tokens, self._long_requests)
        )
        if self.tokens + charge > most_tokens or self.requests >= most_requests:
            raise Refusal("queue_full", "The server's queue is full; try again in a moment.")
        self.tokens += charge
        self.requests += 1
        return charge

    def release(self, charge: int) -> None:
        self.tokens -= charge
        self.requests -= 1
