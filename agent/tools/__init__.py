"""What the model can call: tools of every kind in one form, the built-in ones, and the guards around a call."""
