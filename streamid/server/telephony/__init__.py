"""Calls from carriers."""
