"""Getting a reply: the turn, its runs, their requests and their tool rounds."""
