"""Installs as `cutline.config`, so that config.toml goes wherever Cutline does."""
