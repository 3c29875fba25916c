"""Questions that are asked again by the clock."""
