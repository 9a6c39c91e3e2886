"""A sweep's record, and the report on it."""
