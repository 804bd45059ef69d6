"""Published weights and labels must score what they are known to score."""

import numpy as np
import pytest

from daseg.datasets.catalog import Catalog
from daseg.images.decode import read_picture
from daseg.images.fov import derive_fov
from daseg.images.labels import to_mask
from daseg.images.vessels import thin_vessels
from daseg.inference.weights import open_model

GOLDEN = {
    "drive": ((98.09, 82.88, 80.35), 0.15),
    "chase": ((97.19, 76.02, 73.53), 0.4),
    "stare": ((98.01, 79.43, 77.19), 0.4),
    "hrf": ((95.90, 70.53, 68.20), 0.15),
}


def percents(cell, *names):
    return [100 * cell[name] for name in names]


def test_the_published_wnet(cli, real_data, reference):
    weights = reference / "lwnet/wnet_drive/model_checkpoint.pth"
    result = cli(
        "run", "--weights", weights, "--source", "drive", "--targets", ",".join(GOLDEN), "--data", real_data, "--json"
    )
    for target, (expected, tolerance) in GOLDEN.items():
        cell = result.cell(target=target)
        assert cell["threshold"] == pytest.approx(0.43, abs=0.015)
        assert percents(cell, "auc", "dice", "mcc") == pytest.approx(expected, abs=tolerance), target


def test_adams_moments_come_with_the_checkpoint(reference):
    model = open_model(reference / "lwnet/wnet_drive/model_checkpoint.pth")
    assert all(
        model.optimizer_state[f"{name}/exp_avg"].shape == value.shape
        for name, value in model.network.named_parameters()
    )


def test_the_published_artery_vein_model(cli, real_data, reference):
    weights = reference / "lwnet/big_wnet_drive_av/model_checkpoint.pth"
    (cell,) = cli(
        "run", "--weights", weights, "--source", "drive-av", "--targets", "drive-av", "--data", real_data, "--json"
    ).cells
    assert percents(cell, "weighted_f1", "mcc", "artery_dice", "vein_dice") == pytest.approx(
        [96.70, 77.80, 75.60, 80.49], abs=0.2
    )


def test_drives_second_observer(cli, real_data):
    (cell,) = cli(
        "evaluate", "--observer", "2nd", "--dataset", "drive", "--protocol", "yan", "--data", real_data, "--json"
    ).cells
    found = percents(cell, "sensitivity", "specificity", "accuracy", "dice", "cal")
    assert found == pytest.approx([77.60, 97.25, 94.73, 78.8, 83.75], abs=0.1)


@pytest.mark.parametrize(
    ("name", "folder", "every"), [("drive", "", 2), ("hrf", "", 5), ("chase", "CHASEDB1", 1), ("stare", "STARE", 1)]
)
def test_derived_fovs(real_data, reference, name, folder, every):
    overlaps = []
    for record in Catalog(real_data).find(name).records[::every]:
        theirs = to_mask(
            read_picture(record.fov or reference / "fov" / folder / f"{record.image.name.split('.')[0]}.gif")
        )
        ours = derive_fov(read_picture(record.image))
        overlaps.append((ours & theirs).sum() / (ours | theirs).sum())
    assert min(overlaps) >= 0.98


def test_the_share_of_thin_vessels_in_drive(real_data):
    masks = [to_mask(read_picture(record.labels["1st"])) for record in Catalog(real_data).find("drive").records[::4]]
    assert 0.27 <= np.sum([thin_vessels(mask) for mask in masks]) / np.sum(masks) <= 0.31
