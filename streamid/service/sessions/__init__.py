"""A server's streams, calls and uploads, whatever carries them."""
