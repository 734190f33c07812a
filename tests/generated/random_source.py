"""A seeded source of random choices that supports shrinking.

Each part of a query draws from its own stream, identified by its path in the call tree. A disabled
stream always selects the first option and does not affect its siblings' draws. Generators list the
simplest option first, so disabling a stream gives a smaller query that is still valid.
"""

import functools
import itertools
import random


class RandomSource:
    def __init__(self, seed, disabled_paths=frozenset()):
        self.stream_paths = []  # of the enabled streams, outermost first
        self.seed = seed
        self._disabled_paths = disabled_paths
        self._stream_path = ()
        self._child_indexes = itertools.count()
        self._random = random.Random(seed)

    def choose(self, options):
        options = list(options)
        return options[int(self._draw() * len(options))]

    def choose_weighted(self, weights):
        """Return a key of `weights`, with probability proportional to its weight."""
        return self.choose(option for option, weight in weights.items() for _ in range(weight))

    def draw_boolean(self, probability):
        return self._draw() > 1 - probability

    def draw_integer(self, minimum, maximum):
        return self.choose(range(minimum, maximum + 1))

    def _draw(self):
        return self._random.random() if self._random else 0.0


def with_own_stream(method):
    """Decorate a `RandomSource` method so that each call has its own random stream."""

    @functools.wraps(method)
    def call_in_own_stream(self, *arguments, **keywords):
        saved_state = self._stream_path, self._child_indexes, self._random
        self._stream_path += (next(self._child_indexes),)
        self._child_indexes = itertools.count()
        if self._random and self._stream_path not in self._disabled_paths:
            self._random = random.Random(f"{self.seed}{self._stream_path}")
            self.stream_paths.append(self._stream_path)
        else:
            self._random = None
        try:
            return method(self, *arguments, **keywords)
        finally:
            self._stream_path, self._child_indexes, self._random = saved_state

    return call_in_own_stream
