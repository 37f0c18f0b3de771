"""The native protocol and the subscribers' socket."""
