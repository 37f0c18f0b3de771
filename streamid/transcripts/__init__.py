"""Who said what: transcripts read, their words given to a meeting's turns, and the files written."""
