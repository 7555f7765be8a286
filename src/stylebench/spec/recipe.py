"""What an experiment trains: one data set, network and schedule, and the methods to compare."""

from stylebench.spec.base import Count, Name, Settings
from stylebench.spec.data import DataSettings
from stylebench.spec.methods import Method
from stylebench.spec.style import BankSettings, StyleSettings
from stylebench.spec.training import ModelSettings, TrainingSettings

BASELINE = "baseline"


class Recipe(Settings):
    data: DataSettings
    model: ModelSettings = ModelSettings()
    training: TrainingSettings
    gpus: Count = 1
    style: StyleSettings = StyleSettings()
    methods: dict[Name, Method]

    def bank_of(self, method: str) -> BankSettings:
        """The styles that a method trains with, which are also those of its fusion inference."""
        return self.methods[method].bank or self.style.bank

    def has_every_class(self, bank: BankSettings) -> bool:
        spread = bank.source == "in_data" and bank.per_class and not bank.after
        return spread and bank.size >= self.data.extent.classes
