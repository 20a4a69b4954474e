from rlsspec.terms.model import Model


class LinearModel(Model, name="linear"):
    """f = x·w.

    ```yaml
    model: linear
    ```
    """
