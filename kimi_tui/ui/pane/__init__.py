"""How one open chat looks: its conversation, its reasoning and its versions side by side."""
