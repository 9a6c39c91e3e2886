"""SENNA's window tagger: parts of speech, chunks and named entities."""
