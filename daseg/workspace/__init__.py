"""The store of finished jobs, its records and its housekeeping."""
