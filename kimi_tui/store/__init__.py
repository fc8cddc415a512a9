"""Session files, attachments and the list of sessions."""
