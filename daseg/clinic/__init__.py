"""A folder of photographs with no labels and no masks: predict, adapt, export."""

DEFAULT_MODEL = "wnet-fundus"
DEFAULT_METHOD = "auto-free"
