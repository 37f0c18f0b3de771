"""The field's other methods, kept for comparison."""
