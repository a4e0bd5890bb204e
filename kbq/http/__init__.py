"""The server: a door onto the service for programs and for browsers."""
