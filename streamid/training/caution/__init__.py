"""Fits how far ratios are lowered for people who share a condition."""
