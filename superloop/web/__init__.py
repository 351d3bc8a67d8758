"""The HTTP front end: the dashboard's pages and the API. Only `superloop web` imports it."""
