"""Finds the phrases that mean the same, from a graph alone, and scores clusters."""
