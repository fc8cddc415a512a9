"""Files, folders, images and pastes, made ready to send."""
