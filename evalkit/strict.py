"""The base of every model that users write by hand."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    # defer_build: a run pays only for the schemas that it uses.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)
