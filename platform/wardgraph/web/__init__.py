"""What is served over HTTP: on loopback only, and only with the token."""
