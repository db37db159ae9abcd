"""Figures and the HTML report. They need no notebook."""
