"""The way to the model: its client, and the budget, throttle and retries of each request."""
