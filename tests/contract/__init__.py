"""The real agent CLIs, through the whole product, against a scripted model."""
