"""What a user does, with no screen: the open chats, a controller for each, and the gate."""
