"""The turn loop and the decisions that it takes."""
