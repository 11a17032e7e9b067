"""What the model writes and reads: argument checks and repair, portable views, result text and previews."""
