"""Policies: building, storing, applying and monitoring them."""
