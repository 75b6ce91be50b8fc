"""The three provider APIs, through their SDKs."""
