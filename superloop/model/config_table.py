"""Defines the base class of a table in a config file."""

from pydantic import BaseModel, ConfigDict, model_validator


def key_of(written: str) -> str:
    return "_".join(written.lower().replace("-", " ").split())


class ConfigTable(BaseModel):
    """A table in a config file. Its keys take dashes, underscores or spaces, in any letter case."""

    model_config = ConfigDict(frozen=True, extra="allow")  # `config.layers` refuses them in what people write

    @model_validator(mode="before")
    @classmethod
    def _one_spelling(cls, table: object) -> object:
        if isinstance(table, dict):
            return {key_of(str(key)): value for key, value in table.items()}
        return table
