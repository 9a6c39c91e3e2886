"""Skip-gram and CBOW, and their objectives."""
