"""The recursive network and the CVG."""
