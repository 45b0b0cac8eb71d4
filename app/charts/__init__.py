"""Plotly figures from core results."""
