"""A few notes on climate change, as a search tool that needs no network."""

import re

from smolagents import tool

NOTES = [
    "[IPCC Synthesis Report](https://www.ipcc.ch/report/ar6/syr/): "
    "To hold the climate crisis to 1.5°C of warming, emissions must fall 43% from 2019 levels by 2030.",
    "[International Renewable Energy Agency](https://www.irena.org/): "
    "Solar and wind can replace coal and gas. The cost of solar power fell about 90% from 2010 to 2023.",
    "[IEA on transport](https://www.iea.org/energy-system/transport): "
    "Transport causes over 20% of energy-related CO2 emissions. Electric vehicles, trains and buses cut them.",
    "[FAO on forests](https://www.fao.org/forestry/en): "
    "Forests store carbon, but about 10 million hectares are cleared each year.",
    "[UN Climate Change](https://unfccc.int/process-and-meetings/the-paris-agreement): "
    "The Paris Agreement of 2015, which followed the Kyoto Protocol, aims to keep warming well below 2°C.",
    "[Global Methane Pledge](https://www.globalmethanepledge.org/): "
    "Its members aim to cut methane 30% from 2020 levels by 2030, for instance by fixing gas leaks.",
    "[UNEP Adaptation Gap Report](https://www.unep.org/resources/adaptation-gap-report-2023): "
    "Flood defences, early warnings and drought-resistant crops protect people from extreme weather.",
]
RESULTS = 4


@tool
def search_notes(query: str) -> str:
    """Search notes on climate change. Each result links to its source.

    Args:
        query: A few keywords.
    """
    best_first = sorted(NOTES, key=lambda note: -len(_words(query) & _words(note)))
    return "\n".join(best_first[:RESULTS])


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))
