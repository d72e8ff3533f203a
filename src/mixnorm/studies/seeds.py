"""Random streams that depend on the config's seed and on names, never on the order of jobs."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Seeds:
    """The source of one job's randomness."""

    seed: int
    job: tuple[str, ...] = ()

    def integer(self, *keys: object) -> int:
        """A 63-bit seed for this job and these keys, such as a size and a trial number."""
        text = "\0".join(map(str, (self.seed, *self.job, *keys)))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1

    def rng(self, *keys: object) -> np.random.Generator:
        return np.random.default_rng(self.integer(*keys))

    def shared(self) -> "Seeds":
        """Streams common to all jobs of this rule, so that rivals can meet the same instances."""
        return Seeds(self.seed, self.job[:1])
