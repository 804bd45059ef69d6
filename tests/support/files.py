import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.uid import OphthalmicPhotography8BitImageStorage

PATIENT = "Secret^Patient"


def write_dicom(path, pixels, interpretation):
    dataset = Dataset()
    dataset.PatientName, dataset.SOPClassUID = PATIENT, OphthalmicPhotography8BitImageStorage
    subsampled = interpretation == "YBR_FULL_422"
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "RGB" if subsampled else interpretation, 8)
    if subsampled:
        luma, blue, red = np.moveaxis(np.asarray(Image.fromarray(pixels).convert("YCbCr")), -1, 0)
        dataset.PhotometricInterpretation = interpretation
        dataset.PixelData = np.dstack([luma[:, ::2], luma[:, 1::2], blue[:, ::2], red[:, ::2]]).tobytes()
    dataset.save_as(path, enforce_file_format=True)
    return path
