"""The report on a scheme: what is automatic, what waits, and what to do next."""
