"""Each feature through each real client, from the user's key or click to the drawn result."""
