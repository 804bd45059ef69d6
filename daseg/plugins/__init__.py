"""Tools for plugin authors: the listing and the scaffold."""
