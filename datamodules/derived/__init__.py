"""Training targets for crafting that are derived from frames, actions and instructions alone."""
