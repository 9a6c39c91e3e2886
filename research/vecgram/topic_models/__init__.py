"""LSA and LDA. (`vecgram.topics` is the command, so the package has another name.)"""
