"""The settings of the `gan` predictor, and the defaults of its storm detector."""

from dataclasses import dataclass
from pathlib import Path

from tctoolkit import setting, training_setting

DEFAULT_THRESHOLD = 0.5
"""The detection probability with the highest F1 in scripts/fit_detection_calibration.py."""
SCAN_MARGIN_KM = 450.0
"""The context that detection needs around a center."""


@dataclass(frozen=True)
class GanSettings:
    """The `--set gan.KEY` values, which inference and training share."""

    weights: Path | None = setting(None, "A file from `tct train track`. By default, the shipped weights.")
    device: str = setting("auto", "The device of the networks: auto, cpu, cuda or another torch device.")
    use_generator: bool = setting(
        True, "Whether the generator takes part in forecasts. False uses single frames alone, as an ablation."
    )
    motion_prior: bool | None = training_setting(
        None,
        "Training: fit the center network and the filter's generator. False trains the paper's method. "
        "By default it is on unless the cropper's windows are too small, as those of `motion` are.",
    )
    simulated_storms: int = training_setting(
        400, "Training: the number of simulated storms to add to the given scenes.", ge=0, le=2000
    )
    lp_weight: float = training_setting(1.0, "Training: the weight of the pixel loss.", ge=0)
    lp_order: float = training_setting(2.0, "Training: the exponent of the pixel loss.", ge=1, le=4)
    gdl_weight: float = training_setting(1.0, "Training: the weight of the gradient-difference loss.", ge=0)
    gdl_order: float = training_setting(
        2.0, "Training: the exponent of the gradient-difference loss.", ge=1, le=4
    )
    adversarial_weight: float = training_setting(20.0, "Training: the weight of the adversarial loss.", ge=0)
    bfloat16: bool = training_setting(
        False, "Training: compute in bfloat16, which is faster on recent hardware."
    )
    checkpoint_steps: int = training_setting(200, "Training: the number of steps between checkpoints.", ge=1)
