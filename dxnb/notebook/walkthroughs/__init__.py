"""Guided walkthroughs: a few sentences at a time, beside a live view."""
