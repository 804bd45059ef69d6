"""Phantoms written in each publisher's layout."""

import gzip
import io
from itertools import count

import numpy as np
from PIL import Image

from daseg.datasets.phantoms import Camera, make_phantom

_HRF = [f"{n:02}_{kind}" for n in (1, 2) for kind in ("dr", "g", "h")]


def _drive(number):
    part = "test" if number <= 20 else "training"
    files = {
        "image": f"DRIVE/{part}/images/{number:02}_{part}.tif",
        "label": f"DRIVE/{part}/1st_manual/{number:02}_manual1.gif",
        "mask": f"DRIVE/{part}/mask/{number:02}_{part}_mask.gif",
        "av": f"RITE/AV_groundTruth/{part}/av/{number:02}_{part}.png",
    }
    return files | ({"second": f"DRIVE/test/2nd_manual/{number:02}_manual2.gif"} if part == "test" else {})


def _files(ids, **patterns):
    return [{role: pattern.format(each) for role, pattern in patterns.items()} for each in ids]


def _angiograms(root, parts, images, labels):
    return [
        files
        for part in parts
        for files in _files((1, 2), grey=f"{root}/{part}/{images}/{{}}.png", label=f"{root}/{part}/{labels}/{{}}.png")
    ]


LAYOUTS = {
    "drive": [_drive(number) for number in (1, 2, 21, 22, 23, 24, 25)],
    "chase": _files(
        ("01L", "01R", "02L", "02R"),
        image="CHASEDB1/Image_{}.jpg",
        label="CHASEDB1/Image_{}_1stHO.png",
        second="CHASEDB1/Image_{}_2ndHO.png",
    ),
    "stare": _files(
        ("0001", "0044", "0139"),
        image="STARE/stare-images/im{}.ppm.gz",
        label="STARE/labels-ah/im{}.ah.ppm.gz",
        second="STARE/labels-vk/im{}.vk.ppm.gz",
    ),
    "hrf": _files(
        _HRF,
        image="HRF/images/{}.JPG",
        label="HRF/manual1/{}.tif",
        mask="HRF/mask/{}_mask.tif",
        av="HRF_AV_GT/{}_AVmanual.png",
    ),
    "les-av": _files(
        (12, 111),
        image="LES-AV/images/{}.png",
        label="LES-AV/vessel-segmentations/{}.png",
        mask="LES-AV/masks/{}_mask.gif",
        av="LES-AV/arteries-and-veins/{}.png",
    ),
    "dr-hagis": _files(
        (1, 10),
        image="DRHAGIS/Fundus_Images/{}.jpg",
        label="DRHAGIS/Manual_Segmentations/{}_manual_orig.png",
        mask="DRHAGIS/Mask_images/{}_mask_orig.png",
    ),
    "av-wide": _files(
        ("01", "02"), image="AV-WIDE/images/wide_image_{}.png", label="AV-WIDE/manual/wide_image_{}_vessels.png"
    ),
    "iostar": _files(
        ("01_OSC", "05_ODN"),
        image="IOSTAR/image/STAR {}.jpg",
        label="IOSTAR/GT/STAR {}_GT.tif",
        mask="IOSTAR/mask/STAR {}_Mask.tif",
    ),
    "uoa-dr": [
        {"image": "UoA-DR/7/7.jpg", "label": "UoA-DR/7/7.1.jpg", "mask": "UoA-DR/7/7.2.jpg"},
        {"image": "UoA-DR/72/72.jpg", "label": "UoA-DR/72/72.2.jpg", "mask": "UoA-DR/72/72.1.jpg"},
    ],
    "dridb": _files(("0001", "0002"), image="DRiDB/images/OrigImg{}.bmp", label="DRiDB/labels/OrigImg{}_vessels.bmp"),
    "fives": _files(("train", "test"), image="FIVES/{}/Original/1_A.png", label="FIVES/{}/Ground truth/1_A.png"),
    **{
        camera.lower(): _files(
            (1, 10),
            image=f"HVDROPDB/HVDROPDB-BV/{camera}_Vessels_images/{{}}.png",
            label=f"HVDROPDB/HVDROPDB-BV/{camera}_Vessels_masks/{{}}.png",
        )
        for camera in ("RetCam", "Neo")
    },
    "ravir": _files(
        ("011", "017", "022"),
        grey="RAVIR/train/training_images/IR_Case_{}.png",
        two_greys="RAVIR/train/training_masks/IR_Case_{}.png",
    ),
    "orvs": _files(
        ("Train", "Test"), image="ORVS/{}/Original/Images/2014.jpg", label="ORVS/{}/Original/Labels/2014.jpg"
    ),
    "rossa": _angiograms("ROSSA", ("train_manual", "val", "test"), "image", "label"),
    **{
        f"rose1-{part.lower().replace('_', '-')}": _angiograms(f"ROSE/ROSE-1/{part}", ("train", "test"), "img", "gt")
        for part in ("SVC", "DVC", "SVC_DVC")
    },
    "rose2": _angiograms("ROSE/ROSE-2", ("train", "test"), "original", "gt"),
}
PAPERS_TEN = [*LAYOUTS][:10]


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels)
    if path.suffix == ".gz":
        buffer = io.BytesIO()
        picture.save(buffer, "PPM")
        path.write_bytes(gzip.compress(buffer.getvalue()))
    else:
        picture.save(path, **options)
    return path


def write_layouts(root, names=LAYOUTS):
    """Returns the phantoms by their image file."""
    seeds, written = count(), {}
    for files in (files for name in names for files in LAYOUTS[name]):
        phantom = make_phantom(next(seeds), Camera(size=64, calibre=3.5))
        pictures = {
            "image": phantom.pixels,
            "grey": 255 - phantom.pixels[..., 1],
            "label": phantom.vessels,
            "two_greys": np.select([phantom.veins, phantom.arteries], [255, 128]).astype(np.uint8),
            "second": np.roll(phantom.vessels, 1, 0),
            "mask": phantom.fov,
            "av": np.dstack(
                [phantom.arteries & ~phantom.veins, phantom.arteries & phantom.veins, phantom.veins & ~phantom.arteries]
            ),
        }
        for role, relative in files.items():
            save(root / relative, pictures[role], quality=98)
        written[root / files.get("image", files.get("grey"))] = phantom
    return written
