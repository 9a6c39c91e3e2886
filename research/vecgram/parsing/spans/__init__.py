"""The neural span parser: scores for brackets, and a chart over the trees that they make."""
