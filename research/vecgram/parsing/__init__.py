"""Constituency parsing: trees, the PCFG, the recursive network, the CVG and bracket scores."""
