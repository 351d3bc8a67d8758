"""The base of a table in a config file."""

from pydantic import BaseModel, ConfigDict, model_validator


class Table(BaseModel):
    """A table in a config file. Its keys take dashes or underscores, in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _one_spelling(cls, table: object) -> object:
        if isinstance(table, dict):
            return {str(key).strip().lower().replace("-", "_"): value for key, value in table.items()}
        return table
