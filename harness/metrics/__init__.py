"""Figures that add up exactly across processes."""
