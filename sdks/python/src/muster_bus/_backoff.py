import random


def backoff(tries: int, first: float, longest: float) -> float:
    return float(min(longest, first * 2 ** min(tries, 30))) * random.uniform(0.5, 1)
