"""What a model's text must pass: citations, figures and the relevance gate."""
