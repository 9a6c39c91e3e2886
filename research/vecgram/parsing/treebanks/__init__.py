"""Trees: reading, writing and drawing them."""
