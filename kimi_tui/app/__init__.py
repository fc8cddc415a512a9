"""What a user can do, independent of the screen: open chats, their controllers and their jobs."""
