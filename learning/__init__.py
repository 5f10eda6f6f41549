"""Models of the participant's choices and knowledge, and the rules of the tasks that act on them."""
