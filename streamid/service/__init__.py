"""The rules about people, claims and sessions, with no transport. Every interface goes through here."""
