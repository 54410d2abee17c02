"""What is solved. Nothing here can be changed once it is built."""
