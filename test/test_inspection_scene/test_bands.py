import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from inspection_scene.render.bands import in_bands


@pytest.mark.parametrize("shape", [(1, 1), (256, 256), (130, 2048), (129, 700)])
def test_a_filter_gives_the_same_in_bands_as_whole(shape):
    frame, out = np.random.default_rng(0).random(shape), np.full(shape, np.nan)

    def work(rows, own):
        out[rows][own] = uniform_filter1d(frame[rows], 7, axis=0)[own]

    in_bands(work, shape, margin=3)
    np.testing.assert_allclose(out, uniform_filter1d(frame, 7, axis=0))
