"""The tables, their migrations and encryption, and the export format. The rules are in `service/`."""
