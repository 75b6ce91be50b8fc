"""What the model can do, and the permissions that guard it."""
