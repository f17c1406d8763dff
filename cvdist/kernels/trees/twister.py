"""The draws of NumPy's `RandomState`, which is the Mersenne Twister of Matsumoto and Nishimura (1998).

A generator is `STATE_WORDS` of uint32: the twister's words, and then how many of them are used up.
"""

from cvdist.kernels.lanes import Pointer, inner

_WORDS = 624
_SHIFT = 397
STATE_WORDS = _WORDS + 1
LARGEST_SEED = 2**31 - 2


@inner
def start(state: Pointer, seed: int) -> None:
    """Begin as `RandomState(seed)` does."""
    word = seed
    for i in range(_WORDS):
        state[i] = word
        word = (1812433253 * (word ^ (word >> 30)) + i + 1) & 0xFFFFFFFF
    state[_WORDS] = 0


@inner
def next_word(state: Pointer) -> int:
    """Return 32 random bits. Each word is twisted only when it is needed, as a small tree needs few."""
    i = state[_WORDS] + 0
    following = i + 1 if i + 1 < _WORDS else 0
    distant = i + _SHIFT if i + _SHIFT < _WORDS else i + _SHIFT - _WORDS
    joined = (state[i] & 0x80000000) | (state[following] & 0x7FFFFFFF)
    word = state[distant] ^ (joined >> 1) ^ (joined & 1) * 0x9908B0DF
    state[i] = word
    state[_WORDS] = following
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@inner
def next_seed(state: Pointer) -> int:
    """Return `randint(2**31 - 1)`."""
    while True:
        seed = next_word(state) & 0x7FFFFFFF
        if seed <= LARGEST_SEED:
            return seed


@inner
def next_uniform(state: Pointer) -> float:
    """Return `random_sample()`."""
    high = next_word(state) >> 5
    low = next_word(state) >> 6
    return (high * 2**26 + low) / 2**53
