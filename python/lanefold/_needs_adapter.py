"""The refusal of an object that an adapter can take."""


class NeedsAdapter(TypeError):
    """It reaches the caller only where no adapter serves, as in an Accumulator or with `comm`."""

    #: The name of a module of `_adapters`.
    adapter = ""


def needs_adapter(adapter: str, refusal: str) -> NeedsAdapter:
    error = NeedsAdapter(refusal)
    error.adapter = adapter
    return error
