import io

import numpy as np
from PIL import Image

from daseg.images.overlay import png


def test_a_mask_is_written_white_on_black():
    mask = np.eye(3, dtype=bool)
    assert np.asarray(Image.open(io.BytesIO(png(mask)))).tolist() == (mask * 255).tolist()
