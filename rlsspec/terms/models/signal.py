from typing import ClassVar

from rlsspec.terms.model import Model


class Signal(Model, name="signal"):
    """f = w itself, one coefficient for each row, for denoising. There is no X and no intercept; y may have gaps.

    ```yaml
    model: signal
    ```
    """

    formula: ClassVar[str] = "w"
    needs_inputs: ClassVar[bool] = False
