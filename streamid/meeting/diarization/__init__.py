"""Who speaks when, without names: live in `tracker`, and from the whole meeting in `second_pass`."""
