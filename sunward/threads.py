"""How many threads linear algebra may use."""

import os


def use_one_blas_thread() -> None:
    """Call before NumPy is imported.

    The matrices are small, and idle BLAS workers spin on cores that other nodes need. The loop and
    the nodes use the same count, so that they add up in the same order.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
