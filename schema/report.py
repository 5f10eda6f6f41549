"""The settings of a report, which a lab can fix beforehand in the `[report]` table of its marker file."""

from typing import Annotated, Literal

from pydantic import Field

from .base import RequestModel

Analysis = Literal["behaviour", "erp", "components"]


class ReportSettings(RequestModel):
    """The defaults are those of Williams et al. (2019) for the ERPs and Philiastides et al. (2010) for components."""

    analyses: Annotated[list[Analysis], Field(min_length=1)] = ["behaviour", "erp", "components"]
    """What to run: the analyses of choices, the reward positivity, and the single-trial components."""
    high_pass: Annotated[float, Field(ge=0.01, le=2)] = 0.1
    """The lower edge of the ERPs' band, in Hz."""
    low_pass: Annotated[float, Field(ge=5, le=100)] = 30
    """The upper edge of the ERPs' band, in Hz."""
    notch: Annotated[list[Literal[50, 60]], Field(max_length=2)] = [50, 60]
    """The mains frequencies to filter out, in Hz."""
    ica: bool = True
    """Whether ocular components are removed from the ERPs, where the montage allows it."""
    max_range: Annotated[float, Field(ge=1)] = 150
    """An ERP epoch is rejected if a good channel spans more microvolts than this."""
    max_gradient: Annotated[float, Field(ge=0.1)] = 15
    """An ERP epoch is rejected if a good channel changes by more microvolts than this in a millisecond."""
    components_high_pass: Annotated[float, Field(ge=0.05, le=2)] = 0.5
    """The high-pass filter for the single-trial components, in Hz."""
    components_outlier: Annotated[float, Field(ge=1)] = 4
    """A trial is left out of the components if its range is this many robust standard deviations above the rest."""
