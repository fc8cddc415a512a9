"""What the model was given to read, and checking an answer's quotations against it."""
