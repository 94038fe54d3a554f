"""`askdir serve`: the page, and an API that OpenAI's clients can use."""
