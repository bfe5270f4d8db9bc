"""Features from pretrained networks, and from functions of the user."""
