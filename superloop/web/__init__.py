"""Serves the dashboard's pages and the API over HTTP. Only `superloop web` imports it."""
