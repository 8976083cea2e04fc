"""What each document is about: a named topic from a bundled model, and a topic found in the corpus itself."""
