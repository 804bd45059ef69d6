"""From scikit-image's public-domain retina photograph: the README's picture, and the copy that `auto` shows a model.

python -m benchmarks.picture
"""

import tempfile
from pathlib import Path

import skimage.data
from PIL import Image, ImageDraw, ImageFont

import daseg
from benchmarks.common import ROOT
from daseg.inference import yardstick

SIDE, CAPTION = 440, 36
MODELS = {"swift-fundus": "daseg predict", "swift-av": "daseg predict --model swift-av"}


def main() -> None:
    panels = {"a photograph": Image.fromarray(skimage.data.retina())}
    small = panels["a photograph"].resize((yardstick.SIZE,) * 2, Image.Resampling.BOX)
    small.save(yardstick.PHOTOGRAPH, quality=95, subsampling=0)
    with tempfile.TemporaryDirectory() as scratch:
        photograph = Path(scratch, "retina.png")
        panels["a photograph"].save(photograph)
        for model, caption in MODELS.items():
            daseg.predict(photograph, Path(scratch, model), model=model)
            panels[caption] = Image.open(Path(scratch, model, photograph.name)).convert("RGB")
    picture = Image.new("RGB", (SIDE * len(panels), SIDE + CAPTION))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    for place, (caption, panel) in enumerate(panels.items()):
        picture.paste(panel.resize((SIDE, SIDE), Image.Resampling.LANCZOS), (place * SIDE, 0))
        pen.text(((place + 0.5) * SIDE, SIDE + CAPTION / 2), caption, "white", font, anchor="mm")
    picture.save(ROOT / "docs" / "retina.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    main()
