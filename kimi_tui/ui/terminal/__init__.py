"""The link to the terminal: its keys and pastes coming in, and frames going out."""
