"""Live captions with names: an example of a `label` stream beside a speech recogniser."""
