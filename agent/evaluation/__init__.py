"""Search and answers, scored against labelled questions."""
