"""Nesterov's extrapolation with restarts, in place."""

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import inner_kernel


@inner_kernel
def extrapolate(old: Array, new: Array, ahead: Array, age: int) -> int:
    """Moves `ahead`, where the step to `new` began, past `new`. Returns the number of steps since a restart."""
    agreement = 0.0
    for k in range(len(new)):
        agreement += (new[k] - ahead[k]) * (new[k] - old[k])
    age = 0 if agreement < 0 else age + 1
    momentum = age / (age + 4)
    for k in range(len(new)):
        ahead[k] = new[k] + momentum * (new[k] - old[k])
    return age
