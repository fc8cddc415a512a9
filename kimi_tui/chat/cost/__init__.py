"""What a chat sends and spends: the gate, the forecast, keeping warm and the usage report."""
