"""Rendering only: tables, figures and pages, from what the analysis found."""
