"""What descriptions, the teacher and checked rows are worth."""
